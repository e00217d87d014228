#include "output/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <atomic>

#include "base/text.h"

namespace edgewise {
namespace {

constexpr std::string_view staging_prefix = ".edgewise-";

}  // namespace

FolderLock::FolderLock(const Path& folder, Wait wait)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      held_(flock(descriptor_, LOCK_EX | (wait == Wait::yes ? 0 : LOCK_NB)) == 0) {}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

Staging::Staging(const Path& parent) {
  sweep(parent);
  // Another command's sweep may come between making the folder and locking it.
  while (!lock_ || !exists(folder_)) {
    static std::atomic<unsigned> serial{0};
    lock_.reset();
    folder_ = parent / cat(staging_prefix, getpid(), "-", serial++, ".part");
    if (create_directory(folder_)) lock_.emplace(folder_, FolderLock::Wait::yes);
  }
}

Staging::~Staging() {
  std::error_code ignored;
  remove_all(folder_, ignored);
}

Path Staging::next_file() { return folder_ / cat(count_++, ".part"); }

bool Staging::sync() const { return syncfs(lock_.value().descriptor()) == 0; }

void Staging::sweep(const Path& folder) {
  std::error_code ignored;
  for (const Path& path : std::filesystem::directory_iterator(folder, ignored)) {
    if (!path.filename().string().starts_with(staging_prefix) || path.extension() != ".part") {
      continue;
    }
    if (const FolderLock lock(path, FolderLock::Wait::no); lock.is_held()) {
      remove_all(path, ignored);
    }
  }
}

}  // namespace edgewise
