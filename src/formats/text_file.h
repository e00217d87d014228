#pragma once

#include "base/files.h"
#include "formats/json.h"

namespace edgewise {

/// Without a byte order mark, and with `\n` for every kind of line end. Throws Invalid for UTF-16.
std::string plain_text(std::string bytes);
/// That of a file. Throws an Error.
std::string read_text(const Path& path);

/// Never holds the file's whole text. Throws Invalid, or an Error as `read_text` does.
Document stream_json(const Path& path, ItemTaker take);

/// Visits each line, trimmed, that is neither blank nor a comment. Invalid becomes an Error with
/// the line's number.
void for_each_line(const Path& path, std::string_view code, const std::string& help,
                   FunctionRef<void(std::string_view)> visit);

/// Trimmed, and without the quotes around it.
std::string_view unquoted(std::string_view text);

/// In the order of their classes, from any of the files that docs/datasets.md lists. The model's
/// count of `classes` settles what the file leaves open, such as a background class.
std::vector<std::string> read_class_names(const Path& path, int32_t classes = 0);

}  // namespace edgewise
