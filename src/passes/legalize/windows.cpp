#include <numeric>
#include <utility>

#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

bool pads(const Window& window) { return window.y.pads() || window.x.pads(); }

ValueId padded_for(Builder& b, ValueId x, Window& window, Padding mode) {
  const Pad pad{
      {0, 0, std::exchange(window.y.pad_before, 0), std::exchange(window.x.pad_before, 0)},
      {0, 0, std::exchange(window.y.pad_after, 0), std::exchange(window.x.pad_after, 0)},
      mode};
  return b.add(pad, {x});
}

Result pool_after_padding(Builder& b, const Pool& op, ValueId x) {
  const Shape input = b.shape(x);
  const bool averages = op.kind == Pooling::average;
  Pool plain{op.kind, with_overhang_padded(op, input), false, averages};
  // One step at a time, because the first is often enough.
  if (!op.ceil_mode && (!averages || op.counts_padding)) {
    if (!pads(op.window) || op.window.y.dilation > 1 || op.window.x.dilation > 1) {
      return std::nullopt;
    }
    // A window that reaches beyond the border holds the border pixel too, so copies change no
    // maximum.
    x = padded_for(b, x, plain.window, averages ? Padding::constant : Padding::edge);
  }
  const ValueId y = b.add(plain, {x});
  return averages ? with_own_divisors(b, op, input, y) : y;
}

/// One axis of a pool as two in a row.
struct Chained {
  Slide first;
  Slide second;
  float gain = 1;  ///< Makes up for zeros that an average has taken in.
};

/// The first pool takes blocks that lie side by side, and the second takes whole blocks.
std::optional<Chained> in_blocks(Slide slide, int64_t size) {
  if (slide.pads()) return std::nullopt;
  const bool whole = size == slide.kernel;
  if (whole) slide.stride = slide.kernel;
  const int32_t common = std::gcd(slide.kernel, slide.stride);
  int32_t block = 1;
  for (int32_t divisor = 2; divisor * divisor <= slide.kernel; ++divisor) {
    if (common % divisor == 0) block = divisor;
  }
  if (block == 1 && common < slide.kernel) block = common;
  if (block > 1) {
    return {{{block, block}, {slide.kernel / block, whole ? 1 : slide.stride / block}}};
  }
  if (!whole) return std::nullopt;
  // A whole axis of prime length gets one more pixel.
  const int32_t half = (slide.kernel + 1) / 2;
  return {
      {{2, 2, 1, 0, 1}, {half}, static_cast<float>(2 * half) / static_cast<float>(slide.kernel)}};
}

/// A maximum may see a pixel twice, so its windows may overlap.
std::optional<Chained> overlapping(const Slide& slide) {
  if (std::max(slide.pad_before, slide.pad_after) >= slide.kernel) return std::nullopt;
  const int32_t taps =
      std::min((slide.kernel / 2) | 1, slide.kernel - 1) + (slide.kernel == 3 ? 1 : 0);
  const auto share = [&](int32_t pad) {
    return static_cast<int32_t>(ceil_div(int64_t{pad} * (taps - 1), slide.kernel - 1));
  };
  const Slide first{taps, 1, 1, share(slide.pad_before), share(slide.pad_after)};
  return {{first,
           {slide.kernel - taps + 1, slide.stride, 1, slide.pad_before - first.pad_before,
            slide.pad_after - first.pad_after}}};
}

}  // namespace

Window with_overhang_padded(const Pool& pool, const Shape& input) {
  Window window = pool.window;
  for (const int axis : {2, 3}) {
    Slide& slide = slide_of(window, axis);
    const int64_t end = (pool.positions(slide, input[axis]) - 1) * slide.stride + slide.extent();
    if (pool.ceil_mode) {
      slide.pad_after =
          static_cast<int32_t>(std::max<int64_t>(end - slide.pad_before - input[axis], 0));
    }
  }
  return window;
}

ValueId with_own_divisors(Builder& b, const Pool& pool, const Shape& input, ValueId averages) {
  const int64_t width = b.shape(averages)[3];
  Tensor gains(Type::float32({1, 1, b.shape(averages)[2], width}));
  const std::span values = gains.mutable_values<float>();
  for (int64_t i = 0; i < gains.elements(); ++i) {
    const int64_t divisor =
        pool.taps(0, i / width, input[2]).divisor * pool.taps(1, i % width, input[3]).divisor;
    values[i] =
        static_cast<float>(pool.window.taps()) / static_cast<float>(std::max<int64_t>(divisor, 1));
  }
  if (std::count(values.begin(), values.end(), values[0]) == gains.elements()) {
    return scaled(b, averages, values[0]);
  }
  return b.binary(BinaryFunction::multiply, averages, b.constant(gains));
}

Result as_pool(Builder& b, const Node& node) {
  const auto* op = node.as<Reduce>();
  const Shape shape = b.shape(node.inputs[0]);
  if (op == nullptr || shape.rank() != 4 || op->axis < 2 || op->kind == Reduction::min ||
      op->kind == Reduction::product) {
    return std::nullopt;
  }
  Pool pool{op->kind == Reduction::max ? Pooling::max : Pooling::average, {}, false, true};
  slide_of(pool.window, static_cast<int>(op->axis)).kernel = static_cast<int32_t>(shape[op->axis]);
  return scaled(b, b.add(pool, node.inputs),
                op->kind == Reduction::sum ? static_cast<float>(shape[op->axis]) : 1);
}

Result pad_first(Builder& b, const Node& node) {
  std::vector<ValueId> inputs = node.inputs;
  if (const auto* op = node.as<Pool>()) return pool_after_padding(b, *op, inputs[0]);
  if (const auto* op = node.as<Conv>(); op != nullptr && pads(op->window)) {
    Conv plain = *op;
    inputs[0] = padded_for(b, inputs[0], plain.window, Padding::constant);
    return b.add(plain, inputs);
  }
  if (const auto* op = node.as<ConvTranspose>(); op != nullptr && pads(op->window)) {
    ConvTranspose uncropped = *op;
    Slice crop = Slice::whole(b.shape(node.output));
    for (const int axis : {2, 3}) {
      Slide& slide = slide_of(uncropped.window, axis);
      crop.starts[axis] = std::exchange(slide.pad_before, 0);
      slide.pad_after = std::min(slide.pad_after, 0);
    }
    const ValueId whole = b.add(uncropped, inputs);
    if (b.shape(whole) != crop.shape) return b.slice(whole, crop);
  }
  return std::nullopt;
}

Result chain_pools(Builder& b, const Node& node) {
  const auto* op = node.as<Pool>();
  if (op == nullptr || op->window.y.dilation > 1 || op->window.x.dilation > 1) return std::nullopt;
  if (op->ceil_mode) return pad_first(b, node);
  const Shape input = b.shape(node.inputs[0]);
  const int32_t longest = std::max(op->window.y.kernel, op->window.x.kernel);
  if (longest < 3) return std::nullopt;
  Pool first{op->kind, {}, false, true};
  Pool second{op->kind, op->window, false, op->counts_padding || !pads(op->window)};
  float gain = 1;
  for (const int axis : {2, 3}) {
    const Slide& slide = slide_of(op->window, axis);
    if (slide.kernel < 3) continue;
    std::optional<Chained> parts = in_blocks(slide, input[axis]);
    if (!parts && op->kind == Pooling::max) parts = overlapping(slide);
    if (!parts || parts->first.padded(input[axis]) < parts->first.kernel) return std::nullopt;
    slide_of(first.window, axis) = parts->first;
    slide_of(second.window, axis) = parts->second;
    gain *= parts->gain;
  }
  const ValueId y = b.add(second, {b.add(first, node.inputs)});
  return op->kind == Pooling::average ? scaled(b, y, gain) : y;
}

Result fold_stride(Builder& b, const Node& node) {
  const auto* op = node.as<Conv>();
  if (op == nullptr || op->groups > 1) return std::nullopt;
  Conv folded = *op;
  const int axis = op->window.y.stride >= op->window.x.stride ? 2 : 3;
  Slide& slide = slide_of(folded.window, axis);
  if (slide.stride == 1 || slide.dilation > 1) return std::nullopt;
  int32_t phases = 2;
  while (slide.stride % phases != 0) ++phases;
  const Slide own{static_cast<int32_t>(ceil_div(slide.kernel, phases)), slide.stride / phases};
  const auto phases_of = [&](ValueId x, int64_t before, int64_t length) {
    Pad pad{{0, 0, 0, 0}, {0, 0, 0, 0}, Padding::constant};
    pad.before[axis] = before;
    pad.after[axis] = std::max<int64_t>(length * phases - before - b.shape(x)[axis], 0);
    if (before + pad.after[axis] > 0) x = b.add(pad, {x});
    std::vector<ValueId> parts(std::min(phases, slide.kernel));
    for (int32_t phase = 0; phase < std::ssize(parts); ++phase) {
      parts[phase] =
          b.slice(x, Slice::whole(b.shape(x)).along(axis, phase, length, length > 1 ? phases : 1));
    }
    return parts.size() == 1 ? parts[0] : b.add(Concat{1}, parts);
  };
  const int64_t length = (b.shape(node.output)[axis] - 1) * own.stride + own.kernel;
  const ValueId x = phases_of(node.inputs[0], slide.pad_before, length);
  const ValueId weights = phases_of(node.inputs[1], 0, own.kernel);
  slide = own;
  return b.add(folded, {x, weights, node.inputs[2]});
}

Result stride_afterwards(Builder& b, const Node& node) {
  Operator op = node.op;
  Window* window = nullptr;
  if (auto* conv = std::get_if<Conv>(&op)) window = &conv->window;
  if (auto* pool = std::get_if<Pool>(&op)) {
    if (pool->ceil_mode) return pad_first(b, node);
    window = &pool->window;
  }
  if (window == nullptr || (window->y.stride == 1 && window->x.stride == 1)) return std::nullopt;
  Slice every = Slice::whole(b.shape(node.output));
  for (const int axis : {2, 3}) {
    const int32_t stride = std::exchange(slide_of(*window, axis).stride, 1);
    if (every.shape[axis] > 1) every.steps[axis] = stride;
  }
  return b.slice(b.add(op, node.inputs), every);
}

}  // namespace edgewise::legalizations
