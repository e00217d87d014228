#pragma once

#include "quantize/filters.h"
#include "quantize/patches.h"

namespace edgewise {

struct FitMethod {
  bool error_feedback = false;
  bool refit = false;      ///< Needs error feedback.
  bool pair_safe = false;  ///< Where it costs the layer next to nothing. Needs error feedback.
  int64_t rows_per_weight = 8;
};

/// A convolution as nearest rounding left it, with its float constants.
struct LayerToFit {
  const Conv& conv;
  const Tensor& weights;
  const Tensor& bias;
  const Type& input;
  const Type& stored_weights;
  const Type& output;
};

/// New weights for a layer, with the bias that gives each output its float mean.
IntegerFilters fit_layer(const LayerToFit& layer, const Patches& patches, const FitMethod& method,
                         ThreadPool& pool);

}  // namespace edgewise
