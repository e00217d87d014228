#pragma once

#include "kernels/functions.h"
#include "quantize/histogram.h"
#include "tensor/type.h"

namespace edgewise {

/// 256 levels over the range, widened to hold zero exactly. Symmetric levels have it in the middle.
Quantization covering(Range range, bool symmetric = false);

/// The scale and zero point with the least squared error in `consumer` of the values. Judging after
/// the consumer spends no levels on what it cannot tell apart, such as SiLU's flat side.
Quantization least_error(const Histogram& histogram, const Pointwise& consumer,
                         bool symmetric = false);

}  // namespace edgewise
