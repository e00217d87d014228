#include "ir/emulator.h"
#include "quantize/matrix.h"
#include "quantize/plan.h"
#include "quantize/ranges.h"
#include "support.h"

namespace edgewise {
namespace {

using U = UnaryFunction;

Histogram histogram_of(std::span<const float> values) {
  Histogram histogram;
  EXPECT_TRUE(histogram.add(values));
  return histogram;
}

TEST(Histogram, CountsDoNotDependOnOrder) {
  RandomGraph g(1);
  const std::array parts{g.reals({5000}, 0.01F), g.reals({5000}, 300), g.reals({5000}, 2)};
  Histogram in_turn;
  Histogram reversed;
  for (size_t i = 0; i < parts.size(); ++i) {
    ASSERT_TRUE(in_turn.add(parts[i].values<float>()));
    ASSERT_TRUE(reversed.add(parts[parts.size() - 1 - i].values<float>()));
  }
  uint64_t total = 0;
  for (int bin = 0; bin < Histogram::bins; ++bin) {
    ASSERT_EQ(in_turn.count(bin), reversed.count(bin)) << bin;
    total += reversed.count(bin);
  }
  EXPECT_EQ(total, 15000);
  EXPECT_EQ(reversed.max(),
            *std::max_element(parts[1].values<float>().begin(), parts[1].values<float>().end()));
}

TEST(Histogram, RefusesValuesThatAreNotFinite) {
  for (const float bad : {NAN, -NAN, HUGE_VALF, -HUGE_VALF}) {
    EXPECT_FALSE(Histogram().add(std::array{1.0F, bad, -1.0F}));
  }
}

double squared_error(std::span<const float> values, const Quantization& q, const Pointwise& f) {
  double total = 0;
  for (const float x : values) {
    const float rounded =
        scalar::dequantize(scalar::quantize(x, q.scale(), q.zero_point), q.scale(), q.zero_point);
    total += std::pow(scalar::apply(f, rounded) - scalar::apply(f, x), 2);
  }
  return total;
}

TEST(Ranges, LeastErrorBeatsTheFullRangeOnHeavyTails) {
  Tensor tensor = RandomGraph(2).reals({400000}, 1);
  for (float& x : tensor.mutable_values<float>()) {
    x = 2 * std::log(std::abs(x)) * (x > 0 ? 1.0F : -0.3F);
  }
  const auto values = tensor.values<float>();
  const Histogram histogram = histogram_of(values);
  const Quantization full = covering({histogram.min(), histogram.max()});
  for (const auto& [function, gain] :
       {std::pair{U::identity, 1.05}, std::pair{U::silu, 2.0}, std::pair{U::sigmoid, 3.0}}) {
    const Pointwise f{function};
    EXPECT_LT(gain * squared_error(values, least_error(histogram, f), f),
              squared_error(values, full, f))
        << cat(function);
  }
}

TEST(Ranges, DegenerateTensorsGetAUsableScale) {
  for (const float value : {0.0F, 1e-38F, -5.0F, 7.0F, 3e38F}) {
    const Quantization q = least_error(histogram_of(std::vector<float>(9, value)), {});
    check_type({DType::uint8, {}, q});
    const float kept = scalar::dequantize(scalar::quantize(value, q.scale(), q.zero_point),
                                          q.scale(), q.zero_point);
    EXPECT_NEAR(kept, value, 0.01 * std::abs(value) + 1e-30);
  }
}

TEST(Matrix, FactoringAndSubstitutingSolveASystem) {
  constexpr int64_t size = 150;
  constexpr int64_t rows = 300;
  RandomGraph g(3);
  const auto random = [&](int64_t height, int64_t width) {
    Matrix matrix(height, width);
    const Tensor values = g.reals({height, width}, 1);
    std::copy_n(values.view().as<float>(), values.elements(), matrix.row(0));
    return matrix;
  };
  const Matrix x = random(rows, size);
  const Matrix wanted = random(size, 3);
  const Matrix right(size, 3);
  for (int64_t i = 0; i < rows * 3; ++i) {
    float y = 0;
    for (int64_t k = 0; k < size; ++k) y += x(i / 3, k) * wanted(k, i % 3);
    for (int64_t k = 0; k < size; ++k) right(k, i % 3) += x(i / 3, k) * y;
  }
  ThreadPool pool(2);
  const Matrix factor(size, size);
  add_product(factor, 1, x.transposed(), x, pool, Fill::upper_triangle);
  ASSERT_TRUE(factor_in_place(factor, pool));
  for (const Sweep sweep : {Sweep::forward, Sweep::backward}) {
    substitute(factor, sweep, right, pool, [&](int64_t j, const float* carry) {
      for (int m = 0; m < 3; ++m) right(j, m) = (right(j, m) - carry[m]) / factor(j, j);
    });
  }
  for (int64_t i = 0; i < size * 3; ++i) {
    ASSERT_NEAR(right(i / 3, i % 3), wanted(i / 3, i % 3), 1e-3);
  }
  EXPECT_FALSE(factor_in_place(Matrix(2, 2), pool));
}

const ScaleGroup* group_of(const Plan& plan, ValueId id) {
  for (const ScaleGroup& group : plan.groups) {
    if (std::count(group.members.begin(), group.members.end(), id) > 0) return &group;
  }
  return nullptr;
}

TEST(Plan, OnlyValuesBetweenLayersAreQuantized) {
  RandomGraph g(1);
  const ValueId x = g.feed({1, 3, 4, 4});
  const ValueId inner = g.conv({}, x, 4);
  const ValueId activated = g.unary(U::silu, inner);
  const ValueId boxes = g.conv({}, activated, 4);
  const ValueId scores = g.unary(U::sigmoid, g.conv({}, activated, 2));
  g.graph.outputs = {g.add(Concat{1}, {boxes, scores})};
  const Plan plan = make_plan(g.graph);
  for (const ValueId id : {x, inner, activated}) ASSERT_NE(group_of(plan, id), nullptr);
  for (const ValueId id : {boxes, scores, g.graph.outputs[0]}) {
    EXPECT_EQ(group_of(plan, id), nullptr);
  }
  EXPECT_EQ(group_of(plan, inner)->consumer.function, U::silu);
}

TEST(Plan, ScalesAreSharedOnlyWhereThatCostsNothing) {
  RandomGraph g(1);
  const ValueId x = g.feed({1, 3, 4, 4});
  const ValueId before_relu = g.conv({}, x, 4);
  const ValueId own = g.unary(U::relu, before_relu);
  const ValueId joined = g.add(Concat{1}, {own, x});
  g.graph.outputs = {g.conv({}, joined, 2)};
  const Plan plan = make_plan(g.graph);
  EXPECT_EQ(group_of(plan, joined)->members, (std::vector{before_relu, own, joined}));
  EXPECT_EQ(group_of(plan, joined)->observed, (std::vector{own, joined}));
}

TEST(Plan, HostSegmentsStayInFloat) {
  RandomGraph g(1);
  g.graph.segments.push_back({Device::host});
  const ValueId y = g.conv({}, g.feed({1, 3, 4, 4}), 3);
  g.origin.segment = 1;
  g.graph.outputs = {g.conv({}, y, 9)};
  Plan plan = make_plan(g.graph);
  for (ScaleGroup& group : plan.groups) group.quantization = covering({-4, 4});
  EXPECT_DOUBLE_EQ(cost_of(apply_plan(g.graph, plan)).int8_share(), 0.25);
}

TEST(Plan, ABiasSurvivesTinyOrZeroWeights) {
  RandomGraph g(1);
  const Tensor weights = Tensor::floats({3, 1, 1, 1}, std::array{1e-12F, 0.0F, 0.0F});
  const Tensor bias = Tensor::floats({3}, std::array{500.0F, -3.0F, 0.0F});
  g.graph.outputs = {g.add(Conv{}, {g.feed({1, 1, 2, 2}), g.constant(weights), g.constant(bias)})};
  Plan plan = make_plan(g.graph);
  plan.groups.at(0).quantization = covering({-4, 4});
  EXPECT_LT(largest_error(g.graph, apply_plan(g.graph, plan), g.feeds), 1e-6F);
}

}  // namespace
}  // namespace edgewise
