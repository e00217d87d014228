#pragma once

#include <vector>

#include "decode/box.h"
#include "tensor/tensor.h"

namespace edgewise {

/// For each connected part of a float map above `floor`, points among which are its hull's corners.
/// Each pixel also covers those to its right and below.
std::vector<std::vector<Point>> blobs_above(const Tensor& map, float floor);

/// The smallest that holds them all. There is at least one.
RotatedBox smallest_box(std::vector<Point> points);

}  // namespace edgewise
