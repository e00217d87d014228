#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace edgewise {

using Path = std::filesystem::path;

/// The file's bytes. Throws an Error if it is missing, unreadable, a folder or empty.
std::string read_file(const Path& path);

/// Whether a path that a file gives, relative to its own folder, leads to a place in that folder.
bool stays_inside(const Path& relative);

/// Takes a file's bytes piece by piece.
using Sink = FunctionRef<void(std::string_view)>;

/// Files that appear together or not at all. Each is written under a temporary name beside its
/// destination, and `commit` renames them; until then, earlier files of those names are untouched.
class OutputFiles {
 public:
  /// No output may replace one of `inputs`.
  explicit OutputFiles(const std::vector<Path>& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Throws if `path` plainly cannot be written, so that long work need not be done first.
  void check(const Path& path) const;
  void add(const Path& path, std::string_view bytes);
  /// For contents too large to hold twice.
  void stream(const Path& path, FunctionRef<void(Sink)> write);
  /// Has `commit` delete a file that the new ones outdate, unless it is an input.
  void remove(const Path& path);
  std::vector<Path> commit();

 private:
  struct Pending {
    Path temporary;
    Path destination;
  };
  std::set<Path> inputs_;  ///< With links resolved.
  std::vector<Pending> pending_;
  std::vector<Path> outdated_;
  std::vector<Path> new_folders_;  ///< Each before its parent.
};

}  // namespace edgewise
