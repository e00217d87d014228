#include "compile/compile.h"
#include "runtime/engine.h"
#include "support.h"

// Weights and inputs at the bounds where a kernel's sums could saturate or overflow.

namespace edgewise {
namespace {

/// One 3x3 convolution of levels, with steps of 1 and no bias.
Graph plain_conv(const Shape& image, const std::string& weights) {
  Builder b;
  const ValueId x = b.input("x", {DType::uint8, image, Quantization{{1}, 0}});
  const int64_t filters = std::ssize(weights) / (image[1] * 9);
  const Tensor tensor({DType::int8, {filters, image[1], 3, 3}, Quantization{{1}, 0}}, weights);
  const Tensor bias(Type{DType::int32, {filters}, {}});
  b.graph.outputs = {b.add(Conv{{{3}, {3}}}, {x, b.constant(tensor), b.constant(bias)})};
  return b.graph;
}

bool can_use_winograd(const Graph& graph) {
  const std::vector<std::string> names =
      kernel_names(runtime::Engine(compile(graph), {.winograd = runtime::Winograd::always}));
  return std::count(names.begin(), names.end(), "winograd") > 0;
}

TEST(ExactSums, LargestOperandsNeitherSaturateNorOverflow) {
  for (const int8_t weight : {int8_t{127}, int8_t{-128}}) {
    for (const int64_t depth : {int64_t{2}, int64_t{67}, max_integer_depth}) {
      Builder b;
      const ValueId x = b.input("x", {DType::uint8, {1, depth, 1, 1}, Quantization{{1}, 0}});
      const Tensor weights({DType::int8, {1, depth, 1, 1}, Quantization{{1}, 0}},
                           std::string(depth, weight));
      b.graph.outputs = {
          b.add(Conv{}, {x, b.constant(weights), b.constant(Tensor(Type{DType::int32, {1}, {}}))})};
      const std::array inputs{Tensor::floats({1, depth, 1, 1}, std::vector<float>(depth, 255))};
      EXPECT_EQ(emulate(b.graph, inputs)[0].values<float>()[0],
                static_cast<float>(depth * 255 * weight));
      EXPECT_TRUE(runtime_equals_emulator(b.graph, inputs));
      // Kernels for signed bytes read this as -128.
      EXPECT_TRUE(
          runtime_equals_emulator(b.graph, std::array{Tensor(Type::float32({1, depth, 1, 1}))}));
    }
  }
}

TEST(ExactSums, SixteenBitInputsOutgrowAnInt32) {
  for (const int32_t zero : {0, 65535}) {
    for (const Shape& shape : {Shape{1, max_integer_depth, 1, 1}, Shape{1, 1, 25, 41}}) {
      const int32_t groups = shape[1] == 1 ? 2 : 1;
      const Conv op{{{static_cast<int32_t>(shape[2])}, {static_cast<int32_t>(shape[3])}}, groups};
      const Shape input{1, shape[1] * groups, shape[2], shape[3]};
      Builder b;
      const ValueId x = b.input("x", {DType::uint16, input, Quantization{{1}, zero}});
      const Tensor weights(
          {DType::int8, {groups, shape[1], shape[2], shape[3]}, Quantization{{1}, 0}},
          std::string(input.product(), INT8_MIN));
      const Tensor bias(Type{DType::int32, {groups}, {}});
      b.graph.outputs = {b.add(op, {x, b.constant(weights), b.constant(bias)})};
      const int64_t value = zero == 0 ? 65535 : -65535;
      const std::array inputs{
          Tensor::floats(input, std::vector(input.product(), static_cast<float>(value)))};
      EXPECT_EQ(emulate(b.graph, inputs)[0].values<float>()[0],
                static_cast<float>(shape.product() * value * INT8_MIN));
      EXPECT_TRUE(runtime_equals_emulator(b.graph, inputs));
    }
  }
}

TEST(ExactSums, PairsAtTheEdgeOfSafety) {
  for (const auto& [left, right] : {std::pair{127, 1}, {127, 2}, {-64, -64}, {-64, -65}}) {
    const std::string pair{static_cast<char>(left), static_cast<char>(right)};
    Builder b;
    const ValueId x = b.input("x", {DType::uint8, {1, 2, 1, 1}, Quantization{{1}, 0}});
    const Tensor weights({DType::int8, {1, 2, 1, 1}, Quantization{{1}, 0}}, pair);
    b.graph.outputs = {
        b.add(Conv{}, {x, b.constant(weights), b.constant(Tensor(Type{DType::int32, {1}, {}}))})};
    EXPECT_TRUE(runtime_equals_emulator(
        b.graph, std::array{Tensor::floats({1, 2, 1, 1}, std::array{255.0F, 255.0F})}));
  }
}

TEST(ExactSums, WinogradIsUsedUpToItsBoundAndNoFurther) {
  constexpr int64_t channels = 116;
  constexpr int64_t largest_total = ((1 << 25) - 1) / 255;
  const Shape image{1, channels, 6, 6};
  const std::array inputs{Tensor::floats(image, std::vector<float>(image.product(), 255))};
  for (const int sign : {1, -1}) {
    for (const int64_t total : {largest_total, largest_total + 1}) {
      std::string weights(total / 127, static_cast<char>(sign * 127));
      weights.push_back(static_cast<char>(sign * (total % 127)));
      weights.resize(channels * 9);
      const Graph graph = plain_conv(image, weights);
      EXPECT_EQ(can_use_winograd(graph), total == largest_total);
      EXPECT_EQ(emulate(graph, inputs)[0].values<float>()[0],
                static_cast<float>(sign * total * 255));
      EXPECT_TRUE(runtime_equals_emulator(graph, inputs));
    }
  }
}

// The transforms are linear, so they peak where each operand is at one end of its range. Here the
// filters have every such pattern, and the tiles those of the input transform's signs.
TEST(ExactSums, WinogradsTransformsFitSixteenBits) {
  std::string weights;
  for (int pattern = 0; pattern < 512; ++pattern) {
    for (int tap = 0; tap < 9; ++tap) weights += static_cast<char>(127 + (pattern >> tap & 1));
  }
  constexpr std::array<int, 6> signs{0b000100, 0b000110, 0b001100, 0b010010, 0b011000, 0b001000};
  const Shape image{2 * 36, 1, 6, 6};
  std::vector<float> levels;
  for (int tile = 0; tile < image[0]; ++tile) {
    for (int at = 0; at < 36; ++at) {
      const int bit = signs[tile % 6] >> at % 6 ^ signs[tile / 6 % 6] >> at / 6 ^ tile / 36;
      levels.push_back(static_cast<float>(255 * (bit & 1)));
    }
  }
  const Graph graph = plain_conv(image, weights);
  ASSERT_TRUE(can_use_winograd(graph));
  EXPECT_TRUE(runtime_equals_emulator(graph, std::array{Tensor::floats(image, levels)}));
}

}  // namespace
}  // namespace edgewise
