#include <cmath>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Attention and its rotary position embedding, on tensors [batch, heads, positions, features].

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

/// An input with three axes has its heads side by side in the last one.
ValueId by_heads(Conversion& c, size_t index, std::string_view heads_attribute) {
  if (c.shape(index).rank() == 4) return c.input(index);
  const auto [batch, positions, features] = c.shape(index).as<3>();
  const int64_t heads = small_integer(c.integer(heads_attribute, 0));
  require(heads > 0, "`", heads_attribute, "` must be positive");
  const ValueId x = c.b.reshape(c.input(index), {batch, positions, heads, features / heads});
  return moved_axis(c.b, x, 2, 1);
}

ValueId like_queries(Conversion& c, ValueId x) {
  if (c.shape(0).rank() == 4) return x;
  const auto [batch, heads, positions, features] = c.b.shape(x).as<4>();
  return c.b.reshape(moved_axis(c.b, x, 1, 2), {batch, positions, heads * features});
}

/// Keys or values, after any cached ones.
ValueId with_past(Conversion& c, size_t index, size_t past_index) {
  const ValueId x = by_heads(c, index, "kv_num_heads");
  return c.has_input(past_index) ? joined(c.b, {c.input(past_index), x}, 2) : x;
}

/// Repeats each head for the queries' heads that share it.
ValueId for_each_head(Builder& b, ValueId x, int64_t wanted) {
  const auto [batch, heads, positions, features] = b.shape(x).as<4>();
  if (heads == wanted) return x;
  require(heads > 0 && wanted % heads == 0, wanted, " heads cannot share ", heads);
  x = expanded(b, b.reshape(x, {batch, heads, 1, positions, features}), {wanted / heads, 1, 1});
  return b.reshape(x, {batch, wanted, positions, features});
}

/// What to add to the scores: minus infinity where a query must not see a key.
std::optional<ValueId> score_bias(Conversion& c, int64_t queries, int64_t keys) {
  Builder& b = c.b;
  std::optional<ValueId> bias;
  const auto allow_only = [&](ValueId allowed) {
    bias = b.add(Select{}, {allowed, bias.value_or(b.scalar(0)), b.scalar(-HUGE_VALF)});
  };
  if (c.has_input(3)) {
    if (b.type(c.input(3)).dtype == DType::boolean) {
      allow_only(c.input(3));
    } else {
      bias = b.cast(c.input(3), DType::float32);
    }
    // A mask that is too short hides the rest of the keys.
    const Shape shape = c.shape(3);
    const int last = normalized_axis(-1, shape.rank());
    bias = padded(b, *bias, last, 0, std::max<int64_t>(keys - shape[last], 0), -HUGE_VALF);
  }

  const ValueId key = counting(b, {keys});
  ValueId first_query = integer_scalar(b, c.has_input(4) ? c.shape(4)[2] : 0);
  if (c.has_input(6)) {
    const ValueId filled = along_axis(b, index_input(c, 6), 0, 4);
    allow_only(compared(b, Comparison::less, key, filled));
    first_query = b.binary(B::subtract, filled, integer_scalar(b, queries));
  }
  const ValueId query = b.binary(B::add, counting(b, {queries, 1}), first_query);
  const auto at_most_apart = [&](ValueId earlier, ValueId later, int64_t distance) {
    if (distance < 0) return;
    allow_only(compared(b, Comparison::less_or_equal, b.binary(B::subtract, later, earlier),
                        integer_scalar(b, distance)));
  };
  at_most_apart(query, key, c.flag("is_causal") ? 0 : c.integer("right_window_size", -1));
  at_most_apart(key, query, c.integer("left_window_size", -1));
  return bias;
}

/// A query that sees no key gets zeros, where a softmax gives NaN.
ValueId without_blind_queries(Builder& b, ValueId weights, ValueId bias) {
  const ValueId peak = b.add(Reduce{Reduction::max, b.shape(bias).rank() - 1}, {bias});
  const ValueId blind = compared(b, Comparison::equal, peak, b.scalar(-HUGE_VALF));
  const Tensor* known = b.graph.constant(blind);
  if (known != nullptr && known->bytes().find('\1') == std::string_view::npos) return weights;
  return b.add(Select{}, {blind, b.scalar(0), weights});
}

ValueId attention(Conversion& c) {
  Builder& b = c.b;
  const ValueId queries = by_heads(c, 0, "q_num_heads");
  const ValueId keys = with_past(c, 1, 4);
  const ValueId values = with_past(c, 2, 5);
  const auto [batch, heads, positions, features] = b.shape(queries).as<4>();
  const float scale = c.real("scale", 1 / std::sqrt(static_cast<float>(features)));
  const ValueId columns = moved_axis(b, for_each_head(b, keys, heads), 3, 2);
  const ValueId scores = matrix_product(b, scaled(b, queries, scale), columns);

  ValueId capped = scores;
  if (const float cap = c.real("softcap", 0); cap > 0) {
    capped = scaled(b, b.unary(UnaryFunction::tanh, scaled(b, scores, 1 / cap)), cap);
  }
  const std::optional<ValueId> bias = score_bias(c, positions, b.shape(keys)[2]);
  const ValueId biased = bias ? b.binary(B::add, capped, *bias) : capped;
  ValueId weights = b.add(Softmax{3}, {biased});
  if (bias) weights = without_blind_queries(b, weights, *bias);

  const ValueId result =
      like_queries(c, matrix_product(b, weights, for_each_head(b, values, heads)));
  const std::array stages{scores, capped, biased, weights};
  const int64_t stage = c.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "`qk_matmul_output_mode` is out of range");
  return give_outputs(c, {result, keys, values, stages[stage]});
}

ValueId rotary_embedding(Conversion& c) {
  Builder& b = c.b;
  const ValueId x = by_heads(c, 0, "num_heads");
  const auto [batch, heads, positions, features] = b.shape(x).as<4>();
  const int64_t listed = small_integer(c.integer("rotary_embedding_dim", 0));
  const int64_t pairs = (listed > 0 ? listed : features) / 2;
  const auto table = [&, positions = positions](size_t index) {
    const ValueId rows =
        c.has_input(3) ? b.add(Gather{0}, {c.input(index), index_input(c, 3)}) : c.input(index);
    return b.reshape(rows, {b.shape(rows).as<3>()[0], 1, positions, pairs});
  };
  const ValueId cosine = table(1);
  const ValueId sine = table(2);

  const bool interleaved = c.flag("interleaved");
  const int64_t step = interleaved ? 2 : 1;
  const ValueId real = sliced(b, x, 3, 0, pairs, step);
  const ValueId imaginary = sliced(b, x, 3, interleaved ? 1 : pairs, pairs, step);
  const Shape half = interleaved ? Shape{batch, heads, positions, pairs, 1} : b.shape(real);
  const auto mixed = [&](B function, ValueId by_cosine, ValueId by_sine) {
    const ValueId first = b.binary(B::multiply, by_cosine, cosine);
    return b.reshape(b.binary(function, first, b.binary(B::multiply, by_sine, sine)), half);
  };
  ValueId turned = joined(b, {mixed(B::subtract, real, imaginary), mixed(B::add, imaginary, real)},
                          half.rank() - 1);
  turned = b.reshape(turned, {batch, heads, positions, 2 * pairs});
  if (features == 2 * pairs) return like_queries(c, turned);
  return like_queries(c, joined(b, {turned, sliced(b, x, 3, 2 * pairs, features - 2 * pairs)}, 3));
}

}  // namespace

Converters attention_converters() {
  return {
      {"Attention", attention},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace edgewise::onnx_format
