#pragma once

#include <array>
#include <optional>

#include "base/files.h"

namespace edgewise {

enum class Split { train, val, test };

/// From a folder's name or a key, such as `valid` or `train2017`.
std::optional<Split> split_named(std::string_view name);

/// Ultralytics' `data.yaml`.
class YoloDataset {
 public:
  explicit YoloDataset(Path path);

  bool has_names() const { return has_names_; }
  /// The folders and lists of the first of these splits that it has. Throws an Error for none.
  std::vector<Path> sources(std::initializer_list<Split> splits) const;

 private:
  Path located(const std::string& entry) const;

  Path path_;
  std::string root_;
  std::array<std::vector<std::string>, 3> entries_;  ///< By split.
  bool has_names_ = false;
};

/// Where a `path` that was written for another place lies in `folder`: the longest of its ends, of
/// at least `fewest` names, that exists there.
std::optional<Path> moved_into(const Path& folder, const Path& path, size_t fewest);

}  // namespace edgewise
