#pragma once

#include "base/files.h"
#include "decode/results.h"

namespace edgewise {

/// What the user's own decoder has found.
struct GivenDetections {
  /// Reads what `run --json` prints, or COCO's results format. Throws an Error.
  explicit GivenDetections(const Path& path);

  /// Null if the file does not speak of that picture. COCO's `image_id` is the name or its number.
  const std::vector<Detection>* of(const Path& picture) const;

  std::vector<std::pair<std::string, std::vector<Detection>>> pictures;
  bool has_classes = true;  ///< COCO's categories have numbers of their own.
};

}  // namespace edgewise
