#pragma once

#include "base/diagnostic.h"
#include "base/files.h"

namespace edgewise {

/// By its extension.
bool is_array_file(const Path& path);

/// The pictures below `folder` in order of name, or if it has none, the arrays. Follows links and
/// passes over hidden files. Throws if there are neither.
std::vector<Path> sample_files(const Path& folder, Reporter& reporter);

}  // namespace edgewise
