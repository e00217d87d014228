#include "base/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/supervisor.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::string last_system_error() { return lowercase(std::generic_category().message(errno)); }

}  // namespace

std::string read_file(const Path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    throw Error("wrong-file-kind"_code, cat("`", path, "` is a folder, not a file"),
                "give the path of a file");
  }
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) {
    throw Error("file-missing"_code, cat("`", path, "` does not exist"), "check the path");
  }
  std::string bytes;
  const auto check_size = [&](uintmax_t size) {
    require_within(Ceiling::file_size, static_cast<int64_t>(size), "`", path, "` has ", size,
                   " bytes or more");
  };
  if (const auto size = fs::file_size(path, error); !error) {
    check_size(size);
    bytes.reserve(size);
  }
  std::array<char, 1 << 16> chunk{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    check_size(bytes.size());
    stop_if_cancelled();
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw Error("cannot-read"_code, cat("cannot read `", path, "`: ", last_system_error()),
                "check the file's permissions");
  }
  if (bytes.empty()) {
    throw Error("file-empty"_code, cat("`", path, "` is empty"),
                "copy, download or export the file again");
  }
  return bytes;
}

bool stays_inside(const Path& relative) {
  const Path plain = relative.lexically_normal();
  return !plain.empty() && plain.is_relative() && *plain.begin() != "..";
}

bool is_there(const Path& path) {
  std::error_code unknown;
  return exists(path, unknown);
}

bool is_file(const Path& path) {
  std::error_code unknown;
  return is_regular_file(path, unknown);
}

bool is_folder(const Path& path) {
  std::error_code unknown;
  return is_directory(path, unknown);
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code unknown;
  return equivalent(a, b, unknown);
}

void require_existing(const Path& path) {
  if (!is_there(path)) {
    throw Error("file-missing"_code, cat("`", path, "` does not exist"), "check the path");
  }
}

}  // namespace edgewise
