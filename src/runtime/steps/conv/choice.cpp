#include "runtime/steps/conv/forms.h"

namespace edgewise::runtime {
namespace {

using kernels::Operands;

/// Whether the channels come in pairs whose weights add up to at most 128 either way.
bool is_pair_safe(const Tensor& weights) {
  const int64_t taps = weights.shape().part(2, 4).product();
  if (weights.shape()[1] % 2 != 0) return false;
  const auto values = weights.values<int8_t>();
  for (size_t pair = 0; pair < values.size(); pair += 2 * taps) {
    for (size_t i = pair; i < pair + taps; ++i) {
      if (std::abs(values[i] + values[i + taps]) > 128) return false;
    }
  }
  return true;
}

NamedKernel kernel_for(const Site& site) {
  const kernels::KernelSet& all = site.kernels;
  const auto& quantization = site.input(1).quantization;
  if (!quantization) return {all.float_product, "float"};
  if (site.input(0).dtype == DType::uint16) return {all.wide_product, "wide"};
  if (quantization->zero_point != 0) return {all.int16_product, "int16"};
  if (all.int8_product.operands == Operands::byte_quads) return {all.int8_product, "int8"};
  if (is_depthwise(site)) return {all.int16_product, "int16"};
  if (all.pair_safe_product.operands == Operands::byte_quads &&
      is_pair_safe(*site.graph.constant(site.node.inputs[1]))) {
    return {all.pair_safe_product, "pair-safe"};
  }
  return {all.int8_product, "int16"};
}

double direct_cost(const Site& site, const kernels::ProductKernel& kernel) {
  const int64_t words = ceil_div(Conv::depth(site.input(1)), operands_per_word(kernel.operands));
  return static_cast<double>(site.output().shape.part(1, 3).product() * words) * kernel.cost;
}

}  // namespace

std::unique_ptr<Step> make_conv_step(const Site& site) {
  const NamedKernel named = kernel_for(site);
  if (is_depthwise(site) && site.input(0).dtype == DType::uint8) {
    return make_depthwise_step(site, named.kernel);
  }
  const bool pays =
      site.winograd == Winograd::always || (site.winograd == Winograd::where_faster &&
                                            winograd_cost(site) < direct_cost(site, named.kernel));
  return pays && winograd_is_exact(site) ? make_winograd_step(site) : make_direct_step(site, named);
}

}  // namespace edgewise::runtime
