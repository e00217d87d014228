#include <map>

#include "passes/legalize/legalization.h"
#include "support.h"

namespace edgewise {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;

/// Makes one random node of each kind that some legalization takes.
class RandomNode : public RandomGraph {
 public:
  using RandomGraph::RandomGraph;

  ValueId make(int kind) {
    constexpr std::array makers{
        &RandomNode::convolution, &RandomNode::transposed, &RandomNode::pool,
        &RandomNode::activation,  &RandomNode::arithmetic, &RandomNode::along_axis,
        &RandomNode::movement,    &RandomNode::shuffle,    &RandomNode::resize,
        &RandomNode::product,     &RandomNode::recurrent,  &RandomNode::reduction};
    return (this->*makers[kind % makers.size()])();
  }

 private:
  template <class Enum>
  Enum any() {
    return static_cast<Enum>(between(0, static_cast<int32_t>(names(Enum{}).size()) - 1));
  }
  bool chance() { return between(0, 1) == 1; }

  Shape any_shape(int rank) {
    Shape shape;
    while (shape.rank() < rank) shape.push_back(one_of({1, 1, 2, 3, 4}));
    return shape;
  }
  Shape any_shape() { return any_shape(one_of({1, 2, 3, 4, 4, 4, 5, 6})); }

  ValueId image(int64_t channels, int32_t least = 5, int32_t most = 14) {
    return feed({one_of({1, 1, 2}), channels, between(least, most), between(least, most)});
  }
  ValueId operand(const Shape& shape) { return chance() ? feed(shape) : constant(reals(shape)); }

  Slide slide(int32_t most_taps) {
    const int32_t taps = between(1, most_taps);
    const bool padded = chance();
    return {taps, one_of({1, 1, 2, 3, taps}), one_of({1, 1, 1, 2}),
            padded ? between(0, taps / 2) : 0, padded ? between(0, taps / 2) : 0};
  }

  ValueId convolution() {
    const int32_t groups = between(1, 3);
    return conv({{slide(5), slide(5)}, groups}, image(int64_t{groups} * between(1, 3)),
                int64_t{groups} * between(1, 3));
  }

  ValueId transposed() {
    ConvTranspose op{{slide(4), slide(4)}, between(1, 2)};
    if (chance()) op.window.x = op.window.y;
    op.window.y.pad_after -= between(0, op.window.y.stride - 1);
    const int64_t depth = between(1, 3);
    const int64_t filters = int64_t{op.groups} * between(1, 3);
    return add(op, {image(depth * op.groups),
                    constant(reals({filters, depth, op.window.y.kernel, op.window.x.kernel}, 1)),
                    constant(reals({filters}))});
  }

  ValueId pool() {
    const ValueId x = image(2);
    Pool op{any<Pooling>(), {slide(9), slide(9)}, chance(), chance()};
    if (between(0, 3) == 0) {
      op.window = {{static_cast<int32_t>(shape(x)[2])}, {static_cast<int32_t>(shape(x)[3])}};
    }
    return add(op, {x});
  }

  ValueId activation() {
    const std::array functions{U::leaky_relu, U::clip, U::silu,      U::hard_sigmoid, U::hard_swish,
                               U::tanh,       U::gelu, U::gelu_tanh, U::softplus,     U::mish,
                               U::elu,        U::abs,  U::softsign,  U::expm1};
    return unary(functions[between(0, functions.size() - 1)], feed(any_shape()),
                 chance() ? 0.25F : -1.5F, chance() ? 2 : 0.5F);
  }

  ValueId arithmetic() {
    const Shape whole = any_shape();
    const auto function = static_cast<B>(between(0, static_cast<int32_t>(B::power)));
    const ValueId x = feed(whole);
    if (function == B::power) {
      return binary(function, x, scalar(static_cast<float>(between(-2, 4))));
    }
    Shape other = whole.part(between(0, 1), whole.rank());
    for (int axis = 0; axis < other.rank(); ++axis) {
      other[axis] = between(0, 2) == 0 ? other[axis] : 1;
    }
    const ValueId y = operand(other);
    return chance() ? binary(function, x, y) : binary(function, y, x);
  }

  ValueId along_axis() {
    Shape whole = any_shape();
    const int axis = between(0, whole.rank() - 1);
    const ValueId x = feed(whole);
    switch (between(0, 3)) {
      case 0: return add(Softmax{axis}, {x});
      case 1: return add(Reduce{any<Reduction>(), axis}, {x});
      case 2: {
        const LayerNorm op{axis, 1e-2F};
        return add(op, {x, constant(reals(op.line_of(whole))), constant(reals(op.line_of(whole)))});
      }
      default: return add(Concat{axis}, {x, operand(whole), x, feed(whole)});
    }
  }

  ValueId reduction() { return add(Reduce{any<Reduction>(), between(0, 3)}, {image(3, 1, 4)}); }

  ValueId movement() {
    const Shape whole = any_shape();
    const ValueId x = feed(whole);
    const PerAxis none = PerAxis::filled(whole.rank(), 0);
    Slice slice = Slice::whole(whole);
    Pad pad{none, none, any<Padding>(), chance() ? 0.0F : 2.0F};
    Expand expand{whole};
    int axis = 0;
    for (int count = between(1, 2); count > 0; --count) {
      axis = between(0, whole.rank() - 1);
      const int32_t step = one_of({1, 2, -1});
      const int32_t start = between(0, static_cast<int32_t>(whole[axis]) - 1);
      slice = slice.along(axis, start, step < 0 ? start + 1 : ceil_div(whole[axis] - start, step),
                          step);
      pad.before[axis] = between(0, 3);
      pad.after[axis] = between(0, 3);
      if (whole[axis] == 1) expand.shape[axis] = 3;
    }
    switch (between(0, 4)) {
      case 0: return add(slice, {x});
      case 1: return add(pad, {x});
      case 2: return add(expand, {x});
      case 3: return add(Transpose{order(whole.rank())}, {x});
      default:
        return add(
            Gather{axis},
            {x, constant(Tensor::integers({3}, std::array<int64_t, 3>{-1, 0, whole[axis] / 2}))});
    }
  }

  ValueId shuffle() {
    const int64_t factor = one_of({2, 3, 4, 6});
    return add(Shuffle{any<Shuffling>(), static_cast<int32_t>(factor), chance()},
               {feed({between(1, 2), factor * factor * between(1, 2), factor, 2 * factor})});
  }

  ValueId resize() {
    const ValueId x = image(2, 1, 5);
    Resize op{{},
              {},
              chance() ? Interpolation::nearest : any<Interpolation>(),
              any<Coordinates>(),
              any<Rounding>()};
    const int32_t times = one_of({0, 2, 4, 6});
    for (const int axis : {0, 1}) {
      const auto size = static_cast<int32_t>(shape(x)[2 + axis]);
      op.sizes[axis] = times > 0 ? size * times : between(1, 9);
      op.scales[axis] = static_cast<float>(op.sizes[axis]) / static_cast<float>(size);
    }
    return add(op, {x});
  }

  ValueId product() {
    const Shape left = any_shape(between(2, 5));
    Shape right = chance() ? Shape{} : left.part(0, left.rank() - 2);
    right.push_back(left.back());
    right.push_back(between(1, 4));
    return add(MatMul{}, {feed(left), operand(right)});
  }

  ValueId recurrent() {
    Recurrent op{any<Cell>(), any<Direction>(), {}, {}, chance()};
    const int64_t ways = op.directions();
    for (int64_t i = 0; i < ways * op.activations_per_direction(); ++i) {
      op.activations.push_back({{chance() ? U::sigmoid : U::tanh}});
    }
    const int64_t steps = between(1, 4);
    const int64_t batch = between(1, 2);
    const int64_t width = op.gates() * 3;
    return add(op, {feed({steps, batch, 2}), constant(reals({ways, 2, width}, 1)),
                    constant(reals({ways, 3, width}, 1)), constant(reals({ways, 2 * width}, 1)),
                    constant(Tensor::integers({batch}, std::vector(batch, steps))),
                    operand({ways, batch, 3}), operand({ways, batch, 3}),
                    constant(Tensor(Type::float32({ways, 9})))});
  }
};

std::optional<Graph> legalized(const Graph& graph, Legalization legalization) {
  Builder b;
  b.graph = graph;
  const std::optional<ValueId> result = apply(legalization, b, graph.nodes.back());
  if (!result) return std::nullopt;
  b.graph.outputs = {*result};
  return pruned(b.graph);
}

TEST(Legalizations, EachComputesWhatTheNodeDid) {
  std::map<Legalization, int> applied;
  for (int seed = 0; seed < 4000; ++seed) {
    RandomNode g(seed);
    try {
      g.graph.outputs = {g.make(seed)};
    } catch (const Invalid&) {
      continue;  // A window that is larger than its image.
    }
    for (size_t index = 0; index < names(Legalization{}).size(); ++index) {
      const auto legalization = static_cast<Legalization>(index);
      SCOPED_TRACE(
          cat("seed ", seed, ": ", legalization, " of ", operator_label(g.graph.nodes.back().op)));
      const std::optional<Graph> result = legalized(g.graph, legalization);
      if (!result) continue;
      ++applied[legalization];
      ASSERT_LT(largest_error(g.graph, *result, g.feeds), 5e-5F);
      ASSERT_LT(largest_error(g.graph, tidy_after_legalizations(*result), g.feeds), 5e-5F);
    }
  }
  for (size_t index = 0; index < names(Legalization{}).size(); ++index) {
    EXPECT_GE(applied[static_cast<Legalization>(index)], 30) << names(Legalization{})[index];
  }
}

TEST(Legalizations, ADenseLayerKeepsItsBiasAndItsActivation) {
  RandomGraph g(1);
  const ValueId x = g.add(MatMul{}, {g.feed({1, 5, 3}), g.constant(g.reals({3, 4}))});
  const auto finished = [&](ValueId product) {
    g.graph.outputs = {
        g.unary(U::relu, g.binary(B::add, product, g.constant(RandomGraph(2).reals({4}))))};
    return pruned(g.graph);
  };
  const Node dense = g.graph.nodes.back();
  const Graph original = finished(x);
  const Graph result = tidy_after_legalizations(finished(*apply(Legalization::as_conv, g, dense)));
  EXPECT_LT(largest_error(original, result, g.feeds), 1e-5F);
  EXPECT_EQ(operator_labels(result), (std::vector<std::string>{"reshape", "transpose", "conv",
                                                               "relu", "transpose", "reshape"}));
}

TEST(Legalizations, AnotherBlockOrderOnlyPermutesTheWeightsNextToIt) {
  for (const Shuffling function : {Shuffling::depth_to_space, Shuffling::space_to_depth}) {
    RandomGraph g(1);
    const ValueId features = g.unary(U::relu, g.conv({}, g.feed({1, 3, 4, 4}), 8));
    const ValueId shuffled = g.add(Shuffle{function, 2, true}, {features});
    const Node shuffle = g.graph.nodes.back();
    g.graph.outputs = {g.conv({}, shuffled, 2)};
    const Graph original = g.graph;
    Node last = g.graph.nodes.back();
    last.inputs[0] = *apply(Legalization::other_block_order, g, shuffle);
    g.graph.outputs = {g.add(last.op, last.inputs)};
    const Graph result = tidy_after_legalizations(pruned(g.graph));
    EXPECT_LT(largest_error(original, result, g.feeds), 1e-5F);
    EXPECT_EQ(operator_labels(result), operator_labels(original));
  }
}

}  // namespace
}  // namespace edgewise
