#include "quantize/filters.h"

#include <cmath>
#include <utility>

#include "ir/emulator.h"
#include "quantize/ranges.h"

namespace edgewise {
namespace {

constexpr double bias_steps = 1 << 30;  // Leaves the other half of an int32 for the sum.

void require_finite(const Tensor& tensor, const Node& node) {
  const auto values = tensor.values<float>();
  if (std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) return;
  throw Error("not-finite"_code, "a layer's weights hold NaN or infinity",
              "export a checkpoint from before training diverged", node.origin.sources);
}

class Filters {
 public:
  Filters(Builder& b, Node& conv)
      : b_(b),
        conv_(conv),
        weights_(*b.graph.constant(conv.inputs[1])),
        bias_(*b.graph.constant(conv.inputs[2])),
        input_(b.type(conv.inputs[0])),
        depth_(Conv::depth(weights_.type())) {
    require_finite(weights_, conv);
    require_finite(bias_, conv);
  }

  int64_t count() const { return bias_.elements(); }
  std::span<const float> all() const { return weights_.values<float>(); }
  std::span<const float> of(int64_t filter) const { return all().subspan(filter * depth_, depth_); }

  double least_scale(int64_t filter) const {
    return least_filter_scale(bias_.values<float>()[filter], input_.quantization->scale());
  }

  /// False, with no change, if the sums could then overflow.
  bool replace(const Quantization& quantization, DType dtype = DType::int8) {
    const Type storage{dtype, weights_.shape(), quantization};
    if (!Conv::fits_int32(storage)) return false;
    conv_.inputs[1] = b_.constant(nearest_levels(weights_, storage));
    conv_.inputs[2] = b_.constant(bias_levels(bias_, input_, storage));
    return true;
  }

 private:
  Builder& b_;
  Node& conv_;
  Tensor weights_;
  Tensor bias_;
  Type input_;
  int64_t depth_;
};

/// A scale of at least `least` and a zero point under which all of `values` are int8 levels.
std::optional<Quantization> grid_of(std::span<const float> values, double least, bool symmetric) {
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const double largest = std::max(-*low, *high);
  if (largest == 0) return {{{static_cast<float>(least)}}};
  const auto with_steps = [&, low = *low, high = *high](int steps) -> std::optional<Quantization> {
    const double scale = largest / steps;
    const auto on_grid = [&](float w) { return std::abs(w / scale - std::rint(w / scale)) < 1e-3; };
    if (scale < least || !std::ranges::all_of(values, on_grid)) return std::nullopt;
    const auto top = static_cast<int32_t>(std::lrint(high / scale));
    const auto bottom = static_cast<int32_t>(std::lrint(low / scale));
    const int32_t zero = std::max(std::min(0, INT8_MAX - top), INT8_MIN - bottom);
    if (top + zero > INT8_MAX || !std::in_range<int8_t>(zero) || (symmetric && zero != 0)) {
      return std::nullopt;
    }
    return {{{static_cast<float>(scale)}, zero}};
  };
  // The largest weight is nearly always 127 steps from zero.
  for (int steps = INT8_MAX; steps > 0; --steps) {
    if (auto grid = with_steps(steps)) return grid;
  }
  for (int steps = INT8_MAX + 1; steps <= UINT8_MAX; ++steps) {
    if (auto grid = with_steps(steps)) return grid;
  }
  return std::nullopt;
}

}  // namespace

double least_filter_scale(float bias, double input_scale) {
  return std::max(std::abs(double{bias}) / input_scale / bias_steps, 1e-20);
}

Tensor nearest_levels(const Tensor& weights, const Type& storage) {
  Tensor levels(storage);
  const Quantization& q = *storage.quantization;
  const int64_t depth = Conv::depth(storage);
  const long top = top_level(storage.dtype);
  for (int64_t filter = 0; filter < storage.shape[0]; ++filter) {
    const auto own = weights.values<float>().subspan(filter * depth, depth);
    std::transform(own.begin(), own.end(), levels.mutable_view().as<int8_t>() + filter * depth,
                   [&, scale = double{q.scale(filter)}](float w) {
                     const long level = std::lrint(w / scale) + q.zero_point;
                     return static_cast<int8_t>(std::clamp(level, -top - 1, top));
                   });
  }
  return levels;
}

Tensor bias_levels(const Tensor& bias, const Type& input, const Type& weights) {
  Tensor levels(Type{DType::int32, bias.shape(), {}});
  for (int64_t filter = 0; filter < bias.elements(); ++filter) {
    const double steps = bias.values<float>()[filter] / double{input.quantization->scale()} /
                         weights.quantization->scale(filter);
    levels.mutable_values<int32_t>()[filter] =
        static_cast<int32_t>(std::lrint(std::clamp(steps, -bias_steps, bias_steps)));
  }
  return levels;
}

void dequantize_operands(Builder& b, Node& node) {
  if (!traits_of(node.op).integer_sums) return;
  for (ValueId& id : node.inputs) {
    if (b.type(id).is_quantized()) id = b.unary(UnaryFunction::identity, id);
  }
}

void quantize_constants(Builder& b, Node& node) {
  using B = BinaryFunction;
  if (node.is(B::divide) && b.graph.constant(node.inputs[1]) != nullptr) {
    node.op = Binary{B::multiply};
    node.inputs[1] = b.binary(B::divide, b.scalar(1), node.inputs[1]);
  }
  // A minimum or maximum rounds its constant as it does its result, which loses nothing more.
  if (node.is(B::minimum) || node.is(B::maximum)) return;
  if (node.as<Binary>() == nullptr && node.as<MatMul>() == nullptr) return;
  for (ValueId& id : node.inputs) {
    const Tensor* reals = b.graph.constant(id);
    if (reals == nullptr || reals->type().dtype != DType::float32) continue;
    require_finite(*reals, node);
    Range range;
    for (const float x : reals->values<float>()) {
      range = {std::min(range.low, x), std::max(range.high, x)};
    }
    id = b.constant(stored_as(*reals, {DType::uint8, {}, covering(range)}));
  }
}

void quantize_filters(Builder& b, Node& conv, DType dtype, bool per_channel) {
  Filters filters(b, conv);
  Quantization quantization;
  for (int64_t filter = 0; filter < filters.count(); ++filter) {
    double scale = filters.least_scale(filter);
    for (const float w : filters.of(filter)) {
      scale = std::max(scale, std::abs(w) / static_cast<double>(top_level(dtype)));
    }
    quantization.scales.push_back(static_cast<float>(scale));
  }
  std::vector<float>& scales = quantization.scales;
  if (!per_channel) scales = {*std::max_element(scales.begin(), scales.end())};
  filters.replace(quantization, dtype);
}

bool restore_filters(Builder& b, Node& conv) {
  Filters filters(b, conv);
  double least = 0;
  for (int64_t filter = 0; filter < filters.count(); ++filter) {
    least = std::max(least, filters.least_scale(filter));
  }
  if (const auto whole = grid_of(filters.all(), least, false)) return filters.replace(*whole);
  Quantization quantization;
  for (int64_t filter = 0; filter < filters.count(); ++filter) {
    const std::optional<Quantization> own =
        grid_of(filters.of(filter), filters.least_scale(filter), true);
    if (!own) return false;
    quantization.scales.push_back(own->scale());
  }
  return filters.replace(quantization);
}

bool lies_on_a_grid(const Tensor& weights) {
  const std::span filter = weights.values<float>().first(weights.elements() / weights.shape()[0]);
  float step = 0;
  for (const float weight : filter) step = std::max(step, std::abs(weight) / INT8_MAX);
  return weights.shape()[1] > 1 && filter.size() >= 8 && step > 0 &&
         std::ranges::all_of(filter, [&](float weight) {
           return std::abs(weight / step - std::nearbyint(weight / step)) < 0.1F;
         });
}

}  // namespace edgewise
