#pragma once

#include <vector>

#include "tensor/shape.h"

namespace edgewise::tflite_format {

/// A transpose of a tensor that is seen in `shape`.
struct Turn {
  Shape shape;
  Permutation order;
};

/// The same transpose with no axes of size 1, and with neighbours that stay together as one axis.
Turn fewest_axes(const Shape& shape, const Permutation& order);

/// Whether Ethos-U55 and U65 take it as one operator.
bool suits_npu(const Turn& turn);

/// The fewest transposes of three axes that do the same and suit an NPU. Empty if there are none.
std::vector<Turn> in_small_turns(const Shape& shape, const Permutation& order);

}  // namespace edgewise::tflite_format
