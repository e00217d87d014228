#pragma once

#include <optional>

#include "base/files.h"

namespace edgewise {

/// A folder that is locked against other commands while this lives, where the system can.
class FolderLock {
 public:
  enum class Wait { no, yes };

  FolderLock(const Path& folder, Wait wait);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  bool is_held() const { return held_; }
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  bool held_;
};

/// A hidden folder for outputs that are not yet complete. Its lock tells it from one that a killed
/// command has left.
class Staging {
 public:
  /// Throws std::filesystem::filesystem_error.
  explicit Staging(const Path& parent);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// A new name in it.
  Path next_file();
  /// Waits until its files are on the disk. On failure it sets errno.
  bool sync() const;

  /// Deletes those that killed commands have left in `folder`.
  static void sweep(const Path& folder);

 private:
  Path folder_;
  std::optional<FolderLock> lock_;
  size_t count_ = 0;
};

}  // namespace edgewise
