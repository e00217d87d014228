#pragma once

#include "ir/emulator.h"
#include "kernels/pixel/image.h"
#include "tensor/tensor.h"

// What transformers are made of. Each throws Invalid for an array that it cannot take.

namespace edgewise::transform {

/// Of an array with its channels last.
ImageSize size_of(const Tensor& image);

/// Each row holds a weight for each channel, then a constant.
using Mix = std::vector<std::vector<double>>;

/// `x * gain + offset` in float32.
Tensor affine(const Tensor& x, double gain, double offset);
/// A channel in float32 for each row. The channels are on `axis`, which is 0 or 2. `floors` drops
/// the fractions before float32 can round one up.
Tensor mixed(const Tensor& x, int axis, const Mix& rows, bool floors = false);
/// The part of that size from (left, top) on, in float32, with `fill` beyond the image.
Tensor window(const Tensor& image, int64_t left, int64_t top, ImageSize size, float fill = 0);

/// NV12 from Y, U and V as channels. Each block of four has the U and V of its top left pixel.
Tensor subsampled(const Tensor& yuv);
/// The way back.
Tensor upsampled(const Tensor& nv12, ImageSize size);

}  // namespace edgewise::transform
