#pragma once

#include "ir/ops/common.h"
#include "kernels/strided.h"

namespace edgewise {

/// Fills `output` with the elements that `strides` reach in `input`, starting at element `first`.
inline void gather_strided(ConstView input, int64_t first, const Strides& strides, View output) {
  const int64_t size = element_size(output.type().dtype);
  kernels::copy_strided(output.shape(), size, input.data() + first * size, strides, output.data(),
                        dense_strides(output.shape()));
}

}  // namespace edgewise
