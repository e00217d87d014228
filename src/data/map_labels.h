// Labels that have a value for each pixel.
#pragma once

#include "data/labels.h"

namespace edgewise {

/// Gives each image the `file` in `folder` that is named after it, an image or an array.
Truths read_map_labels(const ImageSet& images, const Path& folder, Reporter& reporter);

/// As float32 [H,W]: an array's values, or a grey image's as they are stored. `white` is then the
/// value of white, and 1 for an array. With `as_indices`, a palette's colours do not count.
struct LabelMap {
  LabelMap(const Path& file, bool as_indices);
  /// By the nearest pixel. Throws an Error unless it has that image's shape.
  Tensor in_size(ImageSize size) const;

  Path path;
  float white = 1;
  Tensor values{Type::float32({0, 0})};
};

/// The classes of a truth's objects as uint8 [H,W], with the smaller on top.
Tensor painted(const Truth& truth, ImageSize size);

}  // namespace edgewise
