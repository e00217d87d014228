#pragma once

#include <map>

#include "base/files.h"
#include "decode/results.h"

namespace edgewise {

/// What the user's own decoder has found.
struct GivenDetections {
  /// Reads what `run --json` prints, or COCO's results format. Throws an Error.
  explicit GivenDetections(const Path& path);

  /// The detections for those of `paths` that the file speaks of, by index. COCO's `image_id` is
  /// one of `ids` if there are any, and otherwise a file's name or number. Throws Invalid if an
  /// entry fits several alike.
  std::map<size_t, std::vector<Detection>> among(std::span<const Path> paths,
                                                 std::span<const int64_t> ids) const;

  std::vector<std::pair<std::string, std::vector<Detection>>> pictures;
  bool has_classes = true;  ///< COCO's categories have numbers of their own.
};

}  // namespace edgewise
