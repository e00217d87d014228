#pragma once

#include "base/files.h"

namespace edgewise {

/// A UTF-8 file's text, without a byte order mark and with `\n` for every kind of line end.
std::string read_text(const Path& path);

/// One name on each line that is not blank.
std::vector<std::string> read_class_names(const Path& path);

}  // namespace edgewise
