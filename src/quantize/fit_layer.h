#pragma once

#include <optional>

#include "quantize/filters.h"
#include "quantize/patches.h"

namespace edgewise {

struct FitMethod {
  bool error_feedback = false;
  bool refit = false;  ///< Needs error feedback.
  /// The share by which a layer's own noise may grow for pair-safe weights. Needs error feedback.
  std::optional<double> pair_safe_tolerance = std::nullopt;
  int64_t rows_per_weight = 8;
  /// The share of the layers, from the first on, that also make up for the errors before them. The
  /// others correct only their own rounding.
  double reach = 1;
  bool reaches_top_level = false;  ///< Each filter's largest weight must.
};

/// A convolution as nearest rounding left it, with its float constants.
struct LayerToFit {
  const Conv& conv;
  const Tensor& weights;
  const Tensor& bias;
  const Type& input;
  const Type& stored_weights;
  const Type& output;
  const Pointwise* activation;  ///< Null unless one alone reads the output.
  bool is_within_reach;
};

/// New weights for a layer, with a bias that makes up for their mean error.
IntegerFilters fit_layer(const LayerToFit& layer, const LayerData& data, const FitMethod& method,
                         ThreadPool& pool);

}  // namespace edgewise
