#pragma once

#include "base/files.h"
#include "kernels/pixel/image.h"

namespace edgewise {

// Images whose 16-bit values a model takes as they are stored, as float32 [H,W,3] in RGB.

/// Null if the file has 8 bits.
std::optional<Tensor> read_deep_image(const Path& path);

/// One item of that input.
Tensor deep_input(const Tensor& image, const Port& input);

/// For the eye, with its brightest value as white.
Image shown(const Tensor& image);

}  // namespace edgewise
