#include <map>

#include "compile/compile.h"
#include "cut/cut.h"
#include "cut/views.h"
#include "ir/segments.h"
#include "passes/passes.h"
#include "support.h"

namespace edgewise {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// Chains steps that the rules look for, or that only resemble those, on any earlier image.
class RandomNetwork : public RandomGraph {
 public:
  explicit RandomNetwork(unsigned seed) : RandomGraph(seed) {
    images_ = {feed({one_of({1, 1, 2}), 4, 4, 4})};
    for (int steps = between(3, 14); steps > 0; --steps) {
      const ValueId x = between(0, 3) > 0 ? images_.back() : any_image();
      images_.push_back(step(x));
    }
    graph.outputs = {any_image(), images_.back(), dense(images_.back())};
  }

 private:
  ValueId any_image() { return images_[between(0, static_cast<int32_t>(images_.size()) - 1)]; }
  ValueId with(B function, ValueId x, float value) { return binary(function, x, scalar(value)); }
  Permutation turn() { return between(0, 3) > 0 ? nchw_to_nhwc() : order(4); }

  ValueId step(ValueId x) {
    switch (between(0, 11)) {
      case 0: return convolve(x);
      case 1:
        return convolve(add(Pad{{0, 0, between(0, 1), 1}, {0, between(0, 5) / 5, 1, 0}}, {x}));
      case 2: return affine(x);
      case 3: return activation(x);
      case 4: return transpose(x, turn());
      case 5: {
        const Permutation there = turn();
        return transpose(step(transpose(x, there)), inverse(there));
      }
      case 6: return regroup(x);
      case 7: return normalize(x);
      case 8: return blocks(x);
      case 9: return convolve(reorder_channels(x));
      case 10: return join(x);
      default: return part_of(part_of(x));
    }
  }

  ValueId convolve(ValueId x) {
    const int32_t groups = shape(x)[1] % 2 == 0 ? one_of({1, 1, 2}) : 1;
    const Slide slide = between(0, 1) == 0 ? Slide{} : Slide{3, 1, 1, 1, 1};
    return conv({{slide, slide}, groups}, x, one_of({4, 8}));
  }

  ValueId affine(ValueId x) {
    Shape form = Shape::filled(4, 1);
    const int axis = between(0, 3);
    form[axis] = shape(x)[axis];
    const ValueId values = constant(reals(form.part(between(0, axis), 4), 1));
    const B function = static_cast<B>(between(0, 2));
    return between(0, 2) > 0 ? binary(function, x, values) : binary(function, values, x);
  }

  ValueId activation(ValueId x) {
    const float off = between(0, 3) > 0 ? 0 : 0.01F;
    switch (between(0, 3)) {
      case 0: return binary(B::multiply, x, unary(U::sigmoid, with(B::multiply, x, 1 + off)));
      case 1:
        return with(B::divide,
                    binary(B::multiply, x, unary(U::clip, with(B::add, x, 3), 0, 6 + off)), 6);
      case 2: {
        const ValueId erf = unary(U::erf, with(B::divide, x, 1.4142135F + off));
        return binary(B::multiply, with(B::multiply, x, 0.5F), with(B::add, erf, 1));
      }
      default: return add(Softmax{between(0, 3)}, {x});
    }
  }

  ValueId regroup(ValueId x) {
    const Shape from = shape(x);
    const Shuffle op{static_cast<Shuffling>(between(0, 2)), 2, between(0, 1) == 1};
    auto [split, axes, result] = op.parts(from);
    if (split.product() != from.product()) return x;
    if (between(0, 3) == 0) axes = order(split.rank());
    return reshape(transpose(reshape(x, split), axes), result);
  }

  ValueId normalize(ValueId x) {
    const Reduce mean{Reduction::mean, between(0, 3)};
    const ValueId average = add(mean, {x});
    const ValueId centred = binary(B::subtract, x, average);
    const ValueId variance = add(between(0, 3) > 0 ? mean : Reduce{Reduction::mean, 1},
                                 {binary(B::multiply, centred, centred)});
    const ValueId deviation = unary(U::sqrt, with(B::add, variance, 0.5F));
    if (between(0, 1) == 0) return affine(binary(B::divide, centred, deviation));
    const ValueId factor = with(B::multiply, binary(B::divide, scalar(1), deviation), 0.7F);
    return binary(B::add, binary(B::multiply, x, factor),
                  binary(B::subtract, scalar(0.2F), binary(B::multiply, average, factor)));
  }

  ValueId blocks(ValueId x) {
    const Shape from = shape(x);
    if (from[2] < 2 || from[3] < 2) return x;
    std::vector<ValueId> parts;
    for (const int64_t corner : order(4)) {
      const int64_t at = between(0, 9) > 0 ? corner : 0;
      const ValueId rows = slice(x, Slice::whole(from).along(2, at / 2, from[2] / 2, 2));
      parts.push_back(slice(rows, Slice::whole(shape(rows)).along(3, at % 2, from[3] / 2, 2)));
    }
    return convolve(add(Concat{1}, parts));
  }

  ValueId reorder_channels(ValueId x) {
    const int64_t channels = shape(x)[1];
    const int64_t stride = between(1, 3);
    std::vector<int64_t> indices(channels);
    for (int64_t i = 0; i < channels; ++i) indices[i] = (i * stride + 1) % channels;
    return add(Gather{1}, {x, constant(Tensor::integers({channels}, indices))});
  }

  ValueId join(ValueId x) {
    const ValueId other = any_image();
    const ValueId y = shape(other) == shape(x) ? other : unary(U::tanh, x);
    return between(0, 1) == 0 ? binary(B::add, x, y) : add(Concat{between(1, 3)}, {y, x});
  }

  ValueId part_of(ValueId x) {
    const int axis = between(1, 3);
    const int64_t size = shape(x)[axis];
    const int64_t step = one_of({1, -1, 2});
    return slice(x, Slice::whole(shape(x)).along(
                        axis, step < 0 ? size - 1 : 0,
                        step == 2 ? (size + 1) / 2 : std::max<int64_t>(size - 1, 1), step));
  }

  ValueId dense(ValueId x) {
    const int64_t depth = type(x).elements() / shape(x)[0];
    const ValueId rows = reshape(transpose(x, nchw_to_nhwc()), {shape(x)[0], depth});
    return add(MatMul{}, {rows, constant(reals({depth, 3}, 1 / static_cast<float>(depth)))});
  }

  std::vector<ValueId> images_;
};

TEST(PassesProperty, RandomGraphsGiveTheSameResultsAfterThePasses) {
  std::map<std::string, int> made;
  for (unsigned seed = 0; seed < 2000; ++seed) {
    RandomNetwork g(seed);
    for (Node& node : g.graph.nodes) {
      node.origin.sources = {"node"};
      node.origin.move_to(Zone::network);
    }
    g.graph.segments = zone_segments();
    Model model{{}, simplify(g.graph)};
    verify(model.graph);
    for (const std::string& label : operator_labels(model.graph)) ++made[label];
    ASSERT_LT(largest_error(g.graph, model.graph, g.feeds), 1e-4F) << "seed " << seed;

    find_views(model);
    place_segments(model);
    const Graph lowered = lower_to_convolutions(fold_views(model.graph));
    verify(lowered);
    ASSERT_LT(largest_error(g.graph, lowered, g.feeds), 1e-4F) << "seed " << seed;
    if (seed % 10 == 0) {
      ASSERT_TRUE(runtime_equals_emulator(lowered, g.feeds)) << "seed " << seed;
    }
    made["views"] += model.description.views ? 1 : 0;
  }
  for (const char* label : {"silu", "hard_swish", "gelu", "layer_norm", "channel_shuffle",
                            "depth_to_space", "space_to_depth", "views"}) {
    EXPECT_GT(made[label], 50) << label;
  }
}

}  // namespace
}  // namespace edgewise
