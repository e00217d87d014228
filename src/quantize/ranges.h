#pragma once

#include "kernels/functions.h"
#include "quantize/histogram.h"
#include "tensor/type.h"

namespace edgewise {

/// The levels of `dtype` over the range, widened to hold zero exactly. Symmetric levels have it in
/// the middle.
Quantization covering(Range range, bool symmetric = false, DType dtype = DType::uint8);

/// The scale and zero point with the least squared error in `consumer` of the values. Judging after
/// the consumer spends no levels on what it cannot tell apart, such as SiLU's flat side.
Quantization least_error(const Histogram& histogram, const Pointwise& consumer,
                         bool symmetric = false);

/// The range that holds that many percent of the values, by their magnitudes.
Range percentile_range(const Histogram& histogram, double percent);

/// The range under which the rounded magnitudes' distribution is nearest to their own, by
/// Kullback-Leibler divergence.
Range entropy_range(const Histogram& histogram);

}  // namespace edgewise
