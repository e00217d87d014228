#pragma once

#include "ir/emulator.h"
#include "kernels/pixel/picture.h"
#include "tensor/tensor.h"

// What transformers are made of. Each throws Invalid for an array that it cannot take.

namespace edgewise::transform {

/// Of an array with its channels last.
PictureSize size_of(const Tensor& picture);

/// Each row holds a weight for each channel, then a constant.
using Mix = std::vector<std::vector<double>>;

/// `x * gain + offset` in float32.
Tensor affine(const Tensor& x, double gain, double offset);
/// A channel in float32 for each row. The channels are on `axis`, which is 0 or 2. `floors` drops
/// the fractions before float32 can round one up.
Tensor mixed(const Tensor& x, int axis, const Mix& rows, bool floors = false);
/// The part of that size from (left, top) on, in float32, with `fill` beyond the picture.
Tensor window(const Tensor& picture, int64_t left, int64_t top, PictureSize size, float fill = 0);

/// NV12 from Y, U and V as channels. Each block of four has the U and V of its top left pixel.
Tensor subsampled(const Tensor& yuv);
/// The way back.
Tensor upsampled(const Tensor& nv12, PictureSize size);

}  // namespace edgewise::transform
