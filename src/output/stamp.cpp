#include "output/stamp.h"

#include <sys/xattr.h>

#include <fstream>

#include "formats/archive/archive.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

constexpr auto stamp_attribute = "user.edgewise";

/// Any edit changes it.
std::string state_of(const Path& path) {
  std::error_code ignored;
  if (is_folder(path)) return "folder";
  return cat(file_size(path, ignored), "@",
             last_write_time(path, ignored).time_since_epoch().count());
}

}  // namespace

bool put_stamp(const Path& path, Product product, const Path& name) {
  // The kernel's own clock is so coarse that an edit might not advance it.
  std::error_code ignored;
  last_write_time(path, std::filesystem::file_time_type::clock::now(), ignored);
  const std::string text = cat(product, " ", state_of(path), " ", name);
  return lsetxattr(path.c_str(), stamp_attribute, text.data(), text.size(), 0) == 0;
}

std::optional<Stamp> stamp_on(const Path& path) {
  std::array<char, 1024> text{};
  const ssize_t size = lgetxattr(path.c_str(), stamp_attribute, text.data(), text.size());
  if (size <= 0) return std::nullopt;
  const std::vector<std::string_view> words = split({text.data(), static_cast<size_t>(size)}, ' ');
  const std::optional<Product> product = enum_named<Product>(words[0]);
  if (!product || words.size() < 3) return std::nullopt;
  const Path name = join(std::span(words).subspan(2), " ");
  if (name.filename() != path.filename()) return std::nullopt;
  return Stamp{*product, name, words[1] != state_of(path)};
}

bool is_signed(const Path& path) {
  constexpr size_t enough = 512;
  std::string start(enough, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), enough).gcount());
  constexpr size_t fewest = 64;
  return start.size() >= fewest && (looks_like_archive(start) || looks_like_compiled_model(start) ||
                                    (start.find("Content-Security-Policy") != std::string::npos &&
                                     start.find("<title>Edgewise</title>") != std::string::npos));
}

}  // namespace edgewise
