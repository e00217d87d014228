#pragma once

#include <memory>
#include <span>

#include "base/files.h"

namespace edgewise {

/// Part of a file, read only where it is asked for. Copies share the open file, and it may be read
/// from several threads.
class FileBytes {
 public:
  /// Throws as `read_file` does. What cannot be read at will, such as a pipe, is read at once.
  explicit FileBytes(const Path& path);
  static FileBytes in_memory(std::string bytes);

  int64_t size() const { return size_; }
  /// Up to the end, if there are fewer than `count`.
  FileBytes part(int64_t offset, int64_t count = INT64_MAX) const;
  std::string read() const;
  /// `target` has room for them all.
  void copy_to(char* target) const;

 private:
  friend class Spool;
  struct Store;

  FileBytes(std::shared_ptr<const Store> store, int64_t size);

  std::shared_ptr<const Store> store_;
  int64_t offset_ = 0;
  int64_t size_ = 0;
};

/// Bytes that would not fit into memory, in a temporary file that has no name.
class Spool {
 public:
  Spool();

  void append(std::string_view bytes);
  const FileBytes& bytes() const { return bytes_; }

 private:
  FileBytes bytes_;
};

}  // namespace edgewise
