#pragma once

#include <edgewise/edgewise.h>

#include "tensor/native.h"

namespace edgewise::capi {

/// In the shape of `wanted`. Throws an Error if the buffer does not hold that.
NativeTensor native_head(const ew_head& given, const ew_tensor& wanted);

}  // namespace edgewise::capi
