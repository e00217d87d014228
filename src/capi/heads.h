#pragma once

#include <edgewise/edgewise.h>

#include "tensor/tensor.h"

namespace edgewise::capi {

/// Fills float32 `values`, which are channels-last if they have four axes, from what another
/// runtime gives for `wanted`. Throws an Error if that cannot be it.
void read_head(const ew_head& given, const ew_tensor& wanted, Tensor& values);

}  // namespace edgewise::capi
