#pragma once

#include "base/files.h"

namespace edgewise {

/// A UTF-8 file's text, without a byte order mark and with `\n` for every kind of line end.
std::string read_text(const Path& path);

/// Visits each line, trimmed, that is neither blank nor a comment. Invalid becomes an Error with
/// the line's number.
void for_each_line(const Path& path, std::string_view code, const std::string& help,
                   FunctionRef<void(std::string_view)> visit);

/// One name on each line that is not blank.
std::vector<std::string> read_class_names(const Path& path);

}  // namespace edgewise
