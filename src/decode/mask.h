#pragma once

#include <span>

#include "decode/box.h"
#include "kernels/pixel/image.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Some of an image's pixels, as COCO counts them: column by column, the lengths of the runs
/// outside and inside in turn.
class Mask {
 public:
  explicit Mask(ImageSize size) : size_(size) {}
  /// Throws Invalid unless the runs cover the image.
  Mask(ImageSize size, std::span<const int64_t> runs);

  /// From `begin` up to `end`, where pixel (x, y) is number `x * height + y`.
  struct Stretch {
    int64_t begin = 0;
    int64_t end = 0;
  };
  /// No stretch may begin before the last one does.
  void add(Stretch stretch);

  ImageSize size() const { return size_; }
  const std::vector<Stretch>& stretches() const { return stretches_; }
  std::vector<int64_t> runs() const;
  int64_t area() const;

 private:
  ImageSize size_;
  std::vector<Stretch> stretches_;
};

int64_t shared_area(const Mask& a, const Mask& b);

/// The maps that a segmenting detector mixes its masks from.
struct Prototypes {
  ConstView maps;
  Layout layout = Layout::nchw;
  Point extent{};  ///< The input's pixels that they cover.

  /// Where their mix, resized to the image, is above 0 within `box`, which is in its pixels.
  Mask mask(std::span<const float> coefficients, const Box& box, const Placement& placement) const;
};

}  // namespace edgewise
