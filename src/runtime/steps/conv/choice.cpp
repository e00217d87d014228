#include "runtime/steps/conv/forms.h"
#include "runtime/steps/post_ops.h"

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

/// Whether no input of 16 bits can take a sum beyond an int32.
bool sums_stay_narrow(const Site& site) {
  const auto biases = site.graph.constant(site.node.inputs[2])->values<int32_t>();
  const int64_t below = site.input(0).quantization->zero_point;
  const int64_t above = UINT16_MAX - below;
  for (int64_t filter = 0; filter < std::ssize(biases); ++filter) {
    const auto [rising, falling] = weight_totals(site, filter);
    if (biases[filter] + rising * above + falling * below > INT32_MAX ||
        biases[filter] - rising * below - falling * above < INT32_MIN) {
      return false;
    }
  }
  return true;
}

NamedKernel kernel_for(const Site& site) {
  const kernels::KernelSet& all = site.kernels;
  const auto& quantization = site.input(1).quantization;
  if (!quantization) return {all.float_product, "float"};
  if (site.input(0).dtype == DType::uint16) {
    if (all.split_product.dense != nullptr && quantization->zero_point == 0 &&
        !is_depthwise(site)) {
      return {all.split_product, "wide"};
    }
    return {sums_stay_narrow(site) ? all.int16_product : all.wide_product, "wide"};
  }
  const Tensor& weights = *site.graph.constant(site.node.inputs[1]);
  if (quantization->zero_point != 0 ||
      (!all.int8_product.takes_lowest && std::ranges::count(weights.values<int8_t>(), -128) > 0)) {
    return {all.int16_product, "int16"};
  }
  if (all.int8_product.operands == Operands::byte_quads) return {all.int8_product, "int8"};
  if (is_depthwise(site)) return {all.int16_product, "int16"};
  if (all.pair_safe_product.operands == Operands::byte_quads && is_pair_safe(weights)) {
    return {all.pair_safe_product, "pair-safe"};
  }
  return {all.int8_product, "int16"};
}

double direct_cost(const Site& site, const kernels::ProductKernel& kernel) {
  const int64_t words = ceil_div(Conv::depth(site.input(1)), operands_per_word(kernel.operands));
  return static_cast<double>(site.output().shape.part(1, 3).product() * words) * kernel.cost;
}

}  // namespace

WeightTotals weight_totals(const Site& site, int64_t filter) {
  const Tensor& weights = *site.graph.constant(site.node.inputs[1]);
  const int64_t depth = Conv::depth(weights.type());
  const int32_t zero = weights.type().quantization->zero_point;
  int32_t rising = 0;
  int32_t falling = 0;
  for (const int8_t weight : weights.values<int8_t>().subspan(filter * depth, depth)) {
    rising += std::max(weight - zero, 0);
    falling += std::max(zero - weight, 0);
  }
  return {rising, falling};
}

int64_t pixels_together(const Site& site, const kernels::ProductKernel& kernel) {
  if (!rows_can_join(site)) return 1;
  const Conv& op = *site.node.as<Conv>();
  const int64_t filters = site.output().shape[3];
  int64_t most = 1;
  if (is_depthwise(site)) {
    if (op.window.x.stride == 1) most = 8;
  } else if (op.groups == 1 && op.window.x.dilation == 1 && site.input(0).is_quantized()) {
    // Each pixel's filters pass over the others' inputs with zeros, so only idle lanes are free.
    most = kernel.lanes / std::max<int64_t>(filters, 1);
  }
  // In vectors, and half of one for each block of columns.
  const auto cost = [&](int64_t pixels) {
    const int64_t columns = pixels * filters;
    return static_cast<double>(2 * ceil_div(columns, kernel.lanes) +
                               ceil_div(columns, kernel.max_columns)) /
           static_cast<double>(pixels);
  };
  // Sweeps share fewer words among such pixels.
  const double worthwhile = is_depthwise(site) && kernel.sweep != nullptr ? 0.7 : 0.9;
  int64_t best = 1;
  for (int64_t pixels = 2; pixels <= most; ++pixels) {
    if (site.output().shape[2] % pixels == 0 && cost(pixels) < worthwhile * cost(best)) {
      best = pixels;
    }
  }
  return best;
}

std::unique_ptr<Step> make_conv_step(const Site& site) {
  if (site.node.as<Conv>()->winograd) return make_winograd_step(site);
  const NamedKernel named = kernel_for(site);
  if (is_depthwise(site) && named.kernel.sweep != nullptr) return make_depthwise_step(site, named);
  const bool pays =
      site.winograd == Winograd::always || (site.winograd == Winograd::where_faster &&
                                            winograd_cost(site) < direct_cost(site, named.kernel));
  return pays && winograd_is_exact(site) ? make_winograd_step(site) : make_direct_step(site, named);
}

}  // namespace edgewise::runtime
