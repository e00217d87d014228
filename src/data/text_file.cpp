#include "data/text_file.h"

#include "base/diagnostic.h"
#include "formats/json.h"

namespace edgewise {

std::string read_text(const Path& path) {
  const std::string bytes = read_file(path);
  if (bytes.find('\0') != std::string::npos) {
    throw Error(code::wrong_file_kind,
                cat("`", path, "` is not UTF-8 text; it may be UTF-16, or not text at all"),
                "save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::string text;
  for (size_t i = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < bytes.size();
       ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] == '\n') continue;
    text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

void for_each_line(const Path& path, std::string_view code, const std::string& help,
                   FunctionRef<void(std::string_view)> visit) {
  const std::string text = read_text(path);
  int number = 0;
  try {
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (!trim(line).empty() && !trim(line).starts_with('#')) visit(trim(line));
    }
  } catch (const Invalid& cause) {
    throw Error(code, cat("`", path, "`, line ", number, ": ", cause.what()), help);
  }
}

std::vector<std::string> read_class_names(const Path& path) {
  const std::string text = read_text(path);
  std::vector<std::string> names;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    if (!is_utf8(names.emplace_back(trim(line)))) {
      throw Error(code::class_names, cat("`", path, "`: name ", names.size(), " is not UTF-8 text"),
                  "save the file as UTF-8");
    }
  }
  return names;
}

}  // namespace edgewise
