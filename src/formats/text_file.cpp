#include "formats/text_file.h"

#include <fstream>

#include "base/ceilings.h"

namespace edgewise {
namespace {

[[noreturn]] void refuse_as_text(const Path& path) {
  throw Error("wrong-file-kind"_code,
              cat("`", path, "` is not UTF-8 text; it may be UTF-16, or not text at all"),
              "save it as UTF-8");
}

}  // namespace

std::string plain_text(std::string bytes) {
  require(bytes.find('\0') == std::string::npos,
          "it is not UTF-8 text; it may be UTF-16, or not text at all");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  size_t size = 0;
  for (size_t i = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; i < bytes.size();
       ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] == '\n') continue;
    bytes[size++] = bytes[i] == '\r' ? '\n' : bytes[i];
  }
  bytes.resize(size);
  return bytes;
}

std::string read_text(const Path& path) try {
  return plain_text(read_file(path));
} catch (const Invalid&) {
  refuse_as_text(path);
}

Document stream_json(const Path& path, ItemTaker take) {
  std::ifstream file(path, std::ios::binary);
  const int first = file.get();
  std::error_code unknown;
  const auto size = static_cast<int64_t>(file_size(path, unknown));
  if (!file || size > ceiling_of(Ceiling::file_size)) read_file(path);  // It throws the cause.
  if (first == 0 || first >= 0xfe || file.peek() == 0) refuse_as_text(path);
  return from_json(file.unget(), take);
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

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  const bool is_quoted =
      text.size() > 2 && (text[0] == '"' || text[0] == '\'') && text.ends_with(text[0]);
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace edgewise
