#pragma once

#include <span>

#include "base/diagnostic.h"
#include "base/files.h"

namespace edgewise {

/// The images that labels are sought for, as whole paths.
struct ImageSet {
  Path root;  ///< A folder that holds them all.
  std::vector<std::string> paths;

  /// Its path from the root.
  std::string_view own(size_t index) const;
};

/// A path that a label file gives, from any system, in this one's spelling.
std::string label_path(std::string name);

/// What stays of a file's name when it is converted, uploaded or copied through Windows.
std::string loose_file_name(std::string_view path);

/// For each image, the place in `names` of the label that shares most of the end of its path.
/// Throws an Error if that leaves a choice.
std::vector<std::optional<size_t>> pair_with_labels(const ImageSet& images,
                                                    std::span<const std::string> names,
                                                    Reporter& reporter);

}  // namespace edgewise
