#pragma once

#include <span>

#include "base/files.h"

namespace edgewise {

/// A different name for each file, to name what is made of it.
std::vector<std::string> distinct_stems(std::span<const Path> files);

/// Keeps letters, digits, dots, dashes and underscores, so that a tensor's name cannot form a path.
std::string file_name_from(std::string_view name);

}  // namespace edgewise
