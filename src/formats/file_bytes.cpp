#include "formats/file_bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/supervisor.h"

namespace edgewise {

struct FileBytes::Store {
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store() {
    if (descriptor >= 0) close(descriptor);
  }

  Path path;
  int descriptor = -1;
  std::string memory;
};

FileBytes::FileBytes(std::shared_ptr<const Store> store, int64_t size)
    : store_(std::move(store)), size_(size) {}

FileBytes::FileBytes(const Path& path) {
  const auto store = std::make_shared<Store>();
  store->path = path;
  if (struct stat facts{}; stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode)) {
    size_ = facts.st_size;
    require_within(Ceiling::file_size, size_, "`", path, "` has ", size_, " bytes");
    if (size_ > 0) store->descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  }
  if (store->descriptor < 0) size_ = std::ssize(store->memory = read_file(path));
  store_ = store;
}

FileBytes FileBytes::in_memory(std::string bytes) {
  const auto store = std::make_shared<Store>();
  store->memory = std::move(bytes);
  return {store, std::ssize(store->memory)};
}

FileBytes FileBytes::part(int64_t offset, int64_t count) const {
  FileBytes some = *this;
  offset = std::clamp<int64_t>(offset, 0, size_);
  some.offset_ += offset;
  some.size_ = std::clamp<int64_t>(count, 0, size_ - offset);
  return some;
}

std::string FileBytes::read() const {
  std::string bytes(size_, '\0');
  copy_to(bytes.data());
  return bytes;
}

void FileBytes::copy_to(char* target) const {
  if (store_->descriptor < 0) {
    store_->memory.copy(target, size_, offset_);
    return;
  }
  constexpr int64_t piece = 1 << 26;
  for (int64_t done = 0; done < size_;) {
    stop_if_cancelled();
    const int64_t count =
        pread(store_->descriptor, target + done, std::min(size_ - done, piece), offset_ + done);
    if (count <= 0) {
      throw Error("cannot-read"_code,
                  cat("cannot read `", store_->path, "`: ",
                      count == 0 ? "it has become shorter"
                                 : lowercase(std::generic_category().message(errno))),
                  "check the disk, and leave the file alone while it is in use");
    }
    done += count;
  }
}

namespace {

[[noreturn]] void fail_to_spool(const Path& path) {
  throw Error("cannot-write"_code,
              cat("cannot write a temporary file in `", path.parent_path(),
                  "`: ", lowercase(std::generic_category().message(errno))),
              "make room there, or set TMPDIR to another folder");
}

}  // namespace

Spool::Spool() : bytes_(nullptr, 0) {
  const auto store = std::make_shared<FileBytes::Store>();
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "edgewise-XXXXXX";
  store->descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (store->descriptor < 0) fail_to_spool(name);
  unlink(name.c_str());
  store->path = name;
  bytes_.store_ = store;
}

void Spool::append(std::string_view bytes) {
  while (!bytes.empty()) {
    stop_if_cancelled();
    const int64_t count = write(bytes_.store_->descriptor, bytes.data(), bytes.size());
    if (count < 0) fail_to_spool(bytes_.store_->path);
    bytes.remove_prefix(count);
    bytes_.size_ += count;
  }
}

}  // namespace edgewise
