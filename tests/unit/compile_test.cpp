#include "compile/compile.h"

#include "ir/emulator.h"
#include "support.h"

namespace edgewise {
namespace {

/// The same elements with some axes merged, split or added.
Shape regrouped(RandomGraph& g, const Shape& from) {
  Shape shape{1};
  for (int64_t size : from) {
    for (const int64_t factor : {int64_t{2}, int64_t{3}, int64_t{0}}) {
      if (factor != 0 && size % factor != 0) continue;
      if (shape.rank() < 5 && g.between(0, 1) == 0) shape.push_back(1);
      shape[shape.rank() - 1] *= factor == 0 ? size : factor;
      size /= std::max<int64_t>(factor, 1);
    }
  }
  return shape;
}

ValueId random_node(RandomGraph& g, ValueId x, bool quantized) {
  const Shape shape = g.shape(x);
  const int axis = g.between(0, shape.rank() - 1);
  const Type storage =
      g.between(0, 1) == 0 ? g.type(x) : g.storage(quantized && g.between(0, 2) > 0);
  const PerAxis none = PerAxis::filled(shape.rank(), 0);
  PerAxis border = none;
  border[axis] = 2;
  switch (g.between(0, 10)) {
    case 0: return g.add(Transpose{g.order(shape.rank())}, {x}, storage);
    case 1:
    case 2: return g.add(Reshape{regrouped(g, shape)}, {x}, storage);
    case 3:
      return g.add(
          Slice::whole(shape).along(axis, shape[axis] - 1, (shape[axis] + 1) / 2, -g.between(1, 2)),
          {x}, storage);
    case 4:
      return g.add(
          Concat{axis},
          {x, g.between(0, 1) == 0 ? g.constant(g.reals(shape)) : g.feed(shape, quantized)},
          storage);
    case 5:
      return g.add(Pad{border, g.between(0, 1) == 0 ? border : none,
                       static_cast<Padding>(g.between(0, 3)), 0.5F},
                   {x}, storage);
    case 6: return g.add(Binary{}, {g.feed(shape.part(axis, shape.rank()), quantized), x}, storage);
    case 7: return g.add(Reduce{Reduction::mean, axis}, {x}, storage);
    case 8:
      return g.add(Gather{axis},
                   {x, g.constant(Tensor::integers({3}, std::array<int64_t, 3>{-1, 0, 0}))},
                   storage);
    default:
      return shape.rank() == 4 ? g.conv({}, x, 6, quantized) : g.add(Softmax{axis}, {x}, storage);
  }
}

TEST(Compile, RandomGraphsKeepTheirResultsToTheBit) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomGraph g(seed);
    const bool quantized = seed % 2 == 0;
    ValueId x = g.conv({}, g.feed({g.between(1, 2), 3, 4, 6}, quantized), 6, quantized);
    for (int count = g.between(1, 8); count > 0; --count) {
      if (g.between(0, 4) == 0) g.graph.outputs.push_back(x);
      x = random_node(g, x, quantized);
    }
    g.graph.outputs.push_back(x);
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
  }
}

int64_t transposes_in(const Graph& graph) {
  const std::vector<std::string> labels = operator_labels(compile(graph));
  return std::count(labels.begin(), labels.end(), "transpose");
}

TEST(Compile, AChannelsLastModelNeedsNoTranspose) {
  RandomGraph g(1);
  const ValueId x = g.transpose(g.feed({1, 5, 7, 3}), nhwc_to_nchw());
  g.graph.outputs = {g.transpose(g.conv({}, x, 4), nchw_to_nhwc())};
  EXPECT_EQ(transposes_in(g.graph), 0);
}

TEST(Compile, AChannelShuffleIsOneCopy) {
  RandomGraph g(1);
  ValueId x = g.conv({}, g.transpose(g.feed({1, 5, 7, 3}), nhwc_to_nchw()), 6);
  x = g.reshape(g.transpose(g.reshape(x, {1, 2, 3, 5, 7}), {0, 2, 1, 3, 4}), {1, 6, 5, 7});
  g.graph.outputs = {g.transpose(g.conv({}, x, 4), nchw_to_nhwc())};
  EXPECT_EQ(transposes_in(g.graph), 1);
}

TEST(Compile, AnInputOrConstantCanBeAnOutput) {
  RandomGraph g(1);
  g.graph.outputs = {g.feed({2, 3}), g.constant(g.reals({4}))};
  EXPECT_TRUE(runtime_equals_emulator(g.graph, g.feeds));
}

}  // namespace
}  // namespace edgewise
