#include "base/files.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <utility>

#include "base/diagnostic.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::string last_system_error() { return lowercase(std::generic_category().message(errno)); }

[[noreturn]] void fail_to_write(const Path& path, std::string_view cause) {
  throw Error(code::cannot_write, cat("cannot write `", path, "`: ", cause),
              "choose another output path, or check its permissions and free space");
}

/// The folders above `path` that do not exist, innermost first.
std::vector<Path> missing_folders(const Path& path) {
  std::vector<Path> missing;
  std::error_code error;
  for (Path folder = path.parent_path();
       folder.has_relative_path() && !fs::exists(fs::symlink_status(folder, error));
       folder = folder.parent_path()) {
    missing.push_back(folder);
  }
  return missing;
}

}  // namespace

std::string read_file(const Path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    throw Error(code::wrong_file_kind, cat("`", path, "` is a folder, not a file"),
                "give the path of a file");
  }
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) {
    throw Error(code::file_missing, cat("`", path, "` does not exist"), "check the path");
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
    throw Error(code::cannot_read, cat("cannot read `", path, "`: ", last_system_error()),
                "check the file's permissions");
  }
  if (bytes.empty()) {
    throw Error(code::file_empty, cat("`", path, "` is empty"),
                "copy, download or export the file again");
  }
  return bytes;
}

bool stays_inside(const Path& relative) {
  const Path plain = relative.lexically_normal();
  return !plain.empty() && plain.is_relative() && *plain.begin() != "..";
}

OutputFiles::OutputFiles(const std::vector<Path>& inputs) {
  std::error_code ignored;
  for (const Path& input : inputs) inputs_.insert(fs::canonical(input, ignored));
}

OutputFiles::~OutputFiles() {
  std::error_code ignored;
  for (const Pending& file : pending_) fs::remove(file.temporary, ignored);
  for (const Path& folder : new_folders_) fs::remove(folder, ignored);
}

void OutputFiles::check(const Path& path) const {
  std::error_code error;
  if (!path.has_filename() || fs::is_directory(path, error)) fail_to_write(path, "it is a folder");
  if (fs::exists(path, error)) {
    if (!fs::is_regular_file(path, error)) fail_to_write(path, "it is not a regular file");
    if (inputs_.contains(fs::canonical(path, error))) {
      fail_to_write(path, "it is an input of this command");
    }
  }
  const std::vector<Path> missing = missing_folders(path);
  const Path folder = (missing.empty() ? path : missing.back()).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, error)) {
    fail_to_write(path, cat("`", folder, "` is a file, not a folder"));
  }
}

void OutputFiles::add(const Path& path, std::string_view bytes) {
  stream(path, [&](Sink sink) { sink(bytes); });
}

void OutputFiles::stream(const Path& path, FunctionRef<void(Sink)> write) {
  check(path);
  std::error_code error;
  const std::vector<Path> missing = missing_folders(path);
  new_folders_.insert(new_folders_.begin(), missing.begin(), missing.end());
  if (!missing.empty()) fs::create_directories(path.parent_path(), error);
  if (error) fail_to_write(path, lowercase(error.message()));

  static std::atomic<unsigned> serial{0};
  const Path temporary = path.parent_path() / cat(".edgewise-", getpid(), "-", serial++, ".part");
  pending_.push_back({temporary, path});
  const File file(std::fopen(temporary.c_str(), "wb"));
  if (!file) fail_to_write(path, last_system_error());
  if (const fs::file_status old = fs::status(path, error); fs::exists(old)) {
    fs::permissions(temporary, old.permissions(), error);
  }
  write([&](std::string_view bytes) {
    stop_if_cancelled();
    if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
      fail_to_write(path, last_system_error());
    }
  });
  if (std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0) {
    fail_to_write(path, last_system_error());
  }
}

void OutputFiles::remove(const Path& path) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && !inputs_.contains(fs::canonical(path, ignored))) {
    outdated_.push_back(path);
  }
}

std::vector<Path> OutputFiles::commit() {
  std::vector<Path> written;
  for (const Pending& file : pending_) {
    std::error_code error;
    fs::rename(file.temporary, file.destination, error);
    if (error) fail_to_write(file.destination, lowercase(error.message()));
    written.push_back(file.destination);
  }
  for (const Path& path : std::exchange(outdated_, {})) {
    std::error_code error;
    if (fs::remove(path, error); error) fail_to_write(path, lowercase(error.message()));
  }
  pending_.clear();
  new_folders_.clear();
  return written;
}

}  // namespace edgewise
