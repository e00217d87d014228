#pragma once

#include "runtime/steps/step.h"

// The ways to run a convolution.

namespace edgewise::runtime {

struct NamedKernel {
  const kernels::ProductKernel& kernel;
  std::string_view name;
};

inline bool is_depthwise(const Site& site) {
  const int64_t channels = site.input(0).shape[3];
  return site.node.as<Conv>()->groups == channels && site.output().shape[3] == channels &&
         channels > 1;
}

/// How many neighbouring pixels of the output are best made as one.
int64_t pixels_together(const Site& site, const kernels::ProductKernel& kernel);

/// For a depthwise convolution whose kernel can `sweep`.
std::unique_ptr<Step> make_depthwise_step(const Site& site, const NamedKernel& kernel);

/// For any other convolution.
std::unique_ptr<Step> make_direct_step(const Site& site, const NamedKernel& kernel);

/// Whether an integer layer has the form for Winograd's method, and no input can overflow its sums.
bool winograd_is_exact(const Site& site);
/// Its time for a vector of filters, in the units of ProductKernel::cost.
double winograd_cost(const Site& site);
std::unique_ptr<Step> make_winograd_step(const Site& site);

/// The sums of a filter's weights above and below their zero point, both as magnitudes.
struct WeightTotals {
  int64_t rising = 0;
  int64_t falling = 0;
};
WeightTotals weight_totals(const Site& site, int64_t filter);

}  // namespace edgewise::runtime
