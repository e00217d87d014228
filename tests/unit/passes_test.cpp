#include "passes/passes.h"

#include "support.h"

namespace edgewise {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;
using Labels = std::vector<std::string>;

class Passes : public testing::Test {
 protected:
  /// What `pass` leaves of the graph that ends in `output`, having checked that results are
  /// unchanged.
  Labels after(Graph (*pass)(const Graph&), ValueId output) {
    g.graph.outputs.push_back(output);
    const Graph result = pass(g.graph);
    EXPECT_LT(largest_error(g.graph, result, g.feeds), 1e-5F);
    g.graph.outputs.pop_back();
    return operator_labels(result);
  }
  Labels simplified(ValueId output) {
    return after([](const Graph& graph) { return simplify(graph); }, output);
  }

  ValueId with(B function, ValueId a, const Shape& shape) {
    return g.binary(function, a, g.constant(g.reals(shape)));
  }
  ValueId relu6_of_sum(float shift) {
    return g.unary(U::clip, g.binary(B::add, x, g.scalar(shift)), 0, 6);
  }

  RandomGraph g{7};
  ValueId x = g.feed({1, 4, 4, 4});
};

TEST_F(Passes, ChannelScalesAndShiftsFoldIntoAConvolution) {
  ValueId y = g.conv({}, x, 4);
  for (const B function : {B::multiply, B::add, B::divide, B::subtract}) {
    y = with(function, y, {4, 1, 1});
  }
  EXPECT_EQ(simplified(with(B::multiply, y, {})), Labels{"conv"});
}

TEST_F(Passes, OtherArithmeticStays) {
  EXPECT_EQ(simplified(with(B::add, g.conv({}, x, 4), {4})), (Labels{"conv", "add"}));
  EXPECT_EQ(simplified(g.binary(B::subtract, g.scalar(1), g.conv({}, x, 4))),
            (Labels{"conv", "subtract"}));
  EXPECT_EQ(simplified(with(B::add, g.conv({}, x, 1), {4, 1, 1})), (Labels{"conv", "add"}));
}

TEST_F(Passes, AConvolutionThatOthersReadIsNotChanged) {
  const ValueId y = g.conv({}, x, 4);
  g.graph.outputs = {y};
  EXPECT_EQ(simplified(with(B::multiply, y, {})), (Labels{"conv", "multiply"}));
}

TEST_F(Passes, OnlyZeroPaddingFoldsIntoAConvolution) {
  const auto padded = [&](Padding mode, float value) {
    return g.conv({{{3}, {3}}}, g.add(Pad{{0, 0, 1, 0}, {0, 0, 2, 1}, mode, value}, {x}), 2);
  };
  EXPECT_EQ(simplified(padded(Padding::constant, 0)), Labels{"conv"});
  EXPECT_EQ(simplified(padded(Padding::constant, 1)), (Labels{"pad", "conv"}));
  EXPECT_EQ(simplified(padded(Padding::edge, 0)), (Labels{"pad", "conv"}));
}

TEST_F(Passes, GatedActivationsFuse) {
  EXPECT_EQ(simplified(g.binary(B::multiply, x, g.unary(U::sigmoid, x))), Labels{"silu"});
  EXPECT_EQ(simplified(g.binary(B::multiply, g.unary(U::sigmoid, x), x)), Labels{"silu"});
  EXPECT_EQ(simplified(g.binary(B::multiply, x, g.unary(U::tanh, g.unary(U::softplus, x)))),
            Labels{"mish"});
  EXPECT_EQ(simplified(g.binary(B::multiply, g.feed({4}), g.unary(U::sigmoid, x))),
            (Labels{"sigmoid", "multiply"}));
  EXPECT_EQ(simplified(g.binary(B::multiply, x, g.unary(U::hard_sigmoid, x, 0.2F, 0.5F))),
            (Labels{"hard_sigmoid", "multiply"}));
}

TEST_F(Passes, BothSpellingsOfHardSwishFuse) {
  EXPECT_EQ(simplified(g.binary(B::divide, g.binary(B::multiply, x, relu6_of_sum(3)), g.scalar(6))),
            Labels{"hard_swish"});
  EXPECT_EQ(simplified(g.binary(B::multiply,
                                g.binary(B::multiply, relu6_of_sum(3), g.scalar(1.0F / 6)), x)),
            Labels{"hard_swish"});
  EXPECT_EQ(simplified(g.binary(B::divide, relu6_of_sum(2), g.scalar(6))),
            (Labels{"add", "clip", "divide"}));
}

TEST_F(Passes, AFusedNodeKeepsItsSourceNames) {
  g.origin.sources = {"first"};
  const ValueId y = g.conv({}, x, 4);
  g.origin.sources = {"second"};
  g.graph.outputs = {with(B::add, y, {})};
  g.graph.values[g.graph.outputs[0]].name = "sum";
  const Graph result = simplify(g.graph);
  EXPECT_EQ(result.nodes.at(0).origin.sources, (Labels{"first", "second"}));
  EXPECT_EQ(result.values[result.outputs[0]].name, "sum");
}

TEST_F(Passes, ADenseLayerAndItsBiasBecomeOneConvolution) {
  const ValueId product = g.add(MatMul{}, {x, g.constant(g.reals({4, 7}, 1))});
  EXPECT_EQ(after(lower_to_convolutions, with(B::add, product, {7})),
            (Labels{"reshape", "transpose", "conv", "transpose", "reshape"}));
}

TEST_F(Passes, AnyTransposedConvolutionLowers) {
  for (int trial = 0; trial < 200; ++trial) {
    g = RandomGraph(trial);
    const auto slide = [&] {
      return Slide{g.between(1, 4), g.between(1, 3), g.between(1, 2), g.between(0, 1),
                   g.between(-2, 1)};
    };
    const ConvTranspose op{{slide(), slide()}, g.between(1, 2)};
    const Tensor weights =
        g.reals({6, 4 / op.groups, op.window.y.kernel, op.window.x.kernel}, 0.3F);
    const Labels labels =
        after(lower_to_convolutions,
              g.add(op, {g.feed({2, 4, 3, 5}), g.constant(weights), g.constant(g.reals({6}))}));
    ASSERT_EQ(labels.at(0), "conv") << "seed " << trial;
  }
}

}  // namespace
}  // namespace edgewise
