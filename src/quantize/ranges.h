#pragma once

#include "kernels/functions.h"
#include "quantize/histogram.h"
#include "tensor/type.h"

namespace edgewise {

struct Range {
  float low = 0;
  float high = 0;
};

/// The range whose 256 levels give the least squared error in `consumer` of the values. Judging
/// after the consumer spends no levels on what it cannot tell apart, such as SiLU's flat side.
Range least_error_range(const Histogram& histogram, const Pointwise& consumer);

/// 256 levels over the range, widened to hold zero exactly.
Quantization activation_quantization(Range range);

}  // namespace edgewise
