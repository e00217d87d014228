#pragma once

#include "kernels/kernel_set.h"

namespace edgewise::kernels {

/// Writes `rows.length` rows of `rows.count` elements of 1, 2, 4 or 8 bytes.
void transpose(const Rows& rows, int64_t element_size);

}  // namespace edgewise::kernels
