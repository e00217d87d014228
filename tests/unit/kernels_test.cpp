#include <numbers>
#include <utility>

#include "ir/emulator.h"
#include "kernels/transpose.h"
#include "support.h"

// Every kernel against the emulator, bit for bit. A failure names the seed that replays it.

namespace edgewise {
namespace {

/// Below, at and above each vector width and each block of columns.
int32_t edgy_channels(RandomGraph& g) {
  return g.one_of({1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 97});
}

Slide random_slide(RandomGraph& g) {
  const int32_t kernel = g.one_of({1, 1, 2, 3, 3, 5});
  return {kernel, g.one_of({1, 1, 2, 3}), g.one_of({1, 1, 1, 2}), g.between(0, kernel - 1),
          g.between(0, kernel - 1)};
}

/// An image on which `window` gives from 1 to about 100 pixels, so every partial tile of rows
/// occurs.
Shape image_for(RandomGraph& g, const Window& window, int64_t channels) {
  return {g.one_of({1, 1, 2}), channels, window.y.extent() + g.between(0, 6),
          window.x.extent() + g.between(0, 12)};
}

Pointwise random_function(RandomGraph& g) {
  return {static_cast<UnaryFunction>(g.between(0, names(UnaryFunction{}).size() - 1)), 0.1F, 1.5F};
}

enum class Storage { floats, int8, mixed };
constexpr auto names(Storage) { return std::array{"float", "int8", "mixed"}; }

class Kernels : public testing::TestWithParam<Storage> {
 protected:
  static bool quantized() { return GetParam() != Storage::floats; }
  static bool sometimes_quantized(RandomGraph& g) { return quantized() && g.between(0, 3) > 0; }

  template <class Build>
  static void sweep(unsigned seeds, Build build) {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      RandomGraph g(seed);
      g.mixes_precisions = GetParam() == Storage::mixed;
      g.graph.outputs.push_back(build(g));
      ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
    }
  }

  static ValueId random_conv(RandomGraph& g, int32_t groups, int32_t channels, int32_t filters) {
    const Conv op{{random_slide(g), random_slide(g)}, groups};
    const ValueId x = g.feed(image_for(g, op.window, int64_t{channels} * groups), quantized());
    const bool bytes = sometimes_quantized(g);
    const ValueId y = g.conv(op, x, int64_t{filters} * groups, bytes);
    constexpr std::array functions{UnaryFunction::silu, UnaryFunction::relu, UnaryFunction::clip};
    if (g.between(0, 2) == 0) return y;
    return g.add(Unary{{functions[g.between(0, 2)], -0.5F, 1.5F}}, {y}, g.storage(bytes));
  }
};

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::Values(Storage::floats, Storage::int8, Storage::mixed),
                         [](const auto& test) { return cat(test.param); });

TEST_P(Kernels, Convolution) {
  sweep(400, [](RandomGraph& g) { return random_conv(g, 1, edgy_channels(g), edgy_channels(g)); });
}

TEST_P(Kernels, ThreeByThreeConvolution) {
  sweep(120, [](RandomGraph& g) {
    const auto three = [&] { return Slide{3, 1, 1, g.between(0, 2), g.between(0, 2)}; };
    const Conv op{{three(), three()}};
    const ValueId x = g.feed(image_for(g, op.window, edgy_channels(g)), quantized());
    return g.conv(op, x, edgy_channels(g), sometimes_quantized(g));
  });
}

TEST(Winograd, OfFloatsHasItsOwnBitsAndStaysCloseToThePlainSums) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomGraph g(seed);
    const auto three = [&] { return Slide{3, 1, 1, g.between(0, 2), g.between(0, 2)}; };
    const Conv op{{three(), three()}};
    const int32_t channels = seed == 0 ? 200 : edgy_channels(g);
    g.graph.outputs = {g.conv(op, g.feed(image_for(g, op.window, channels)), edgy_channels(g))};
    Graph tiled = g.graph;
    std::get<Conv>(tiled.nodes.back().op).winograd = true;
    ASSERT_TRUE(runtime_equals_emulator(tiled, g.feeds)) << "seed " << seed;
    ASSERT_LT(largest_error(g.graph, tiled, g.feeds), 2e-4) << "seed " << seed;
  }
}

TEST_P(Kernels, ConvolutionWithMoreWeightsThanTheCacheHolds) {
  sweep(3, [](RandomGraph& g) {
    const ValueId x = g.feed({1, g.one_of({130, 200}), g.between(3, 8), 7}, quantized());
    return g.conv({{{3}, {3}}}, x, g.between(200, 330), quantized());
  });
}

TEST_P(Kernels, GroupedConvolution) {
  sweep(150, [](RandomGraph& g) {
    return random_conv(g, g.between(2, 4), g.between(1, 9), edgy_channels(g));
  });
}

TEST_P(Kernels, DepthwiseConvolution) {
  sweep(300, [](RandomGraph& g) { return random_conv(g, edgy_channels(g), 1, 1); });
}

TEST_P(Kernels, DepthwiseConvolutionWithLargeKernels) {
  sweep(40, [](RandomGraph& g) {
    const auto slide = [&] {
      return Slide{g.between(4, 11), g.between(1, 2), g.between(1, 2), 2, 1};
    };
    const Conv op{{slide(), slide()}, g.one_of({2, 8, 21})};
    const Shape shape{1, op.groups, op.window.y.extent() + 2, g.between(21, 80)};
    return g.conv(op, g.feed(shape, quantized()), op.groups, quantized());
  });
}

TEST_P(Kernels, ConvolutionOverSeveralBands) {
  sweep(12, [](RandomGraph& g) {
    const int32_t groups = g.one_of({1, 40});
    const Window window{random_slide(g), random_slide(g)};
    const Conv op{g.between(0, 2) == 0 ? Window{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}} : window, groups};
    return g.conv(op, g.feed({1, 40, g.between(90, 100), 70}, quantized()), groups == 1 ? 5 : 40,
                  quantized());
  });
}

TEST_P(Kernels, MatMul) {
  sweep(250, [](RandomGraph& g) {
    const int32_t depth = edgy_channels(g);
    const ValueId a = g.feed({g.one_of({1, 2}), 1, edgy_channels(g), depth}, quantized());
    const bool mixes = std::exchange(g.mixes_precisions, false);
    const ValueId b = g.feed({g.one_of({1, 3}), depth, edgy_channels(g)}, quantized());
    g.mixes_precisions = mixes;
    Type storage = g.storage(sometimes_quantized(g));
    if (storage.quantization) storage.quantization->scales[0] *= static_cast<float>(depth);
    return g.add(MatMul{}, {a, b}, storage);
  });
}

TEST_P(Kernels, MatMulWithMoreColumnsThanTheCacheHolds) {
  sweep(1, [](RandomGraph& g) {
    const ValueId a = g.feed({1, 101, 600}, quantized());
    g.mixes_precisions = false;
    return g.add(MatMul{}, {a, g.feed({1, 600, 270}, quantized())});
  });
}

TEST(Masks, ChooseAmongFloats) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    RandomGraph g(seed);
    const auto operand = [&] {
      const ValueId x = g.feed(g.between(0, 2) == 0 ? Shape{1} : Shape{3, 37});
      for (float& value : g.feeds.back().mutable_values<float>()) {
        value = value > 3 ? NAN : std::round(value);
      }
      return x;
    };
    const ValueId holds = g.add(Compare{static_cast<Comparison>(seed % 3)}, {operand(), operand()});
    const ValueId fails = g.add(Compare{}, {holds, g.constant(Tensor({DType::boolean, {1}, {}}))});
    g.graph.outputs = {g.add(Select{}, {seed % 2 == 0 ? holds : fails, operand(), operand()})};
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
  }
}

TEST_P(Kernels, Pooling) {
  sweep(400, [](RandomGraph& g) {
    const Pool op{g.between(0, 1) == 0 ? Pooling::max : Pooling::average,
                  {random_slide(g), random_slide(g)},
                  g.between(0, 1) == 0,
                  g.between(0, 1) == 0};
    const ValueId x = g.feed(image_for(g, op.window, edgy_channels(g)), quantized());
    return g.add(op, {x}, g.between(0, 1) == 0 ? g.type(x) : g.storage(sometimes_quantized(g)));
  });
}

TEST_P(Kernels, Resize) {
  sweep(300, [](RandomGraph& g) {
    const Shape shape = image_for(g, {}, edgy_channels(g));
    Resize op{{g.between(1, 14), g.between(1, 14)},
              {},
              static_cast<Interpolation>(g.between(0, 2)),
              static_cast<Coordinates>(g.between(0, 4)),
              static_cast<Rounding>(g.between(0, 3))};
    for (const int axis : {0, 1}) {
      op.scales[axis] = static_cast<float>(op.sizes[axis]) / static_cast<float>(shape[2 + axis]);
    }
    const ValueId x = g.feed(shape, quantized());
    return g.add(op, {x}, g.between(0, 1) == 0 ? g.type(x) : g.storage(sometimes_quantized(g)));
  });
}

TEST_P(Kernels, Activations) {
  sweep(400, [](RandomGraph& g) {
    const ValueId x = g.feed({g.one_of({1, 1, 3, 1100}), edgy_channels(g)}, sometimes_quantized(g));
    return g.add(Unary{random_function(g)}, {x}, g.storage(sometimes_quantized(g)));
  });
}

TEST_P(Kernels, Arithmetic) {
  sweep(400, [](RandomGraph& g) {
    const Shape full{g.one_of({1, 2, 300}), 3, edgy_channels(g)};
    const auto operand = [&] {
      Shape shape;
      for (const int64_t size : full) shape.push_back(g.between(0, 3) == 0 ? 1 : size);
      return g.feed(shape.part(g.one_of({0, 0, 1, 3}), 3), sometimes_quantized(g));
    };
    const Binary op{static_cast<BinaryFunction>(g.between(0, names(BinaryFunction{}).size() - 1))};
    return g.add(op, {operand(), operand()}, g.storage(sometimes_quantized(g)));
  });
}

TEST_P(Kernels, Softmax) {
  sweep(100, [](RandomGraph& g) {
    const ValueId x =
        g.feed({g.one_of({1, 5, 200}), edgy_channels(g), g.one_of({1, 4, 17})}, quantized());
    return g.add(Softmax{g.between(0, 2)}, {x}, g.storage(sometimes_quantized(g)));
  });
}

TEST(Masks, LeaveASoftmaxItsBits) {
  RandomGraph g(1);
  const ValueId x = g.feed({40, 21});
  for (float& value : g.feeds.back().mutable_values<float>()) {
    value = value < -2 ? -HUGE_VALF : value < 0 ? value * 8 - 90 : value;
  }
  g.graph.outputs = {g.add(Softmax{1}, {x})};
  EXPECT_TRUE(runtime_equals_emulator(g.graph, g.feeds));
}

TEST_P(Kernels, LayerNorm) {
  sweep(100, [](RandomGraph& g) {
    const ValueId x =
        g.feed({g.one_of({1, 5}), edgy_channels(g), g.one_of({1, 4, 17})}, quantized());
    const LayerNorm op{g.between(0, 2), 1e-5F};
    const Shape line = op.line_of(g.shape(x));
    return g.add(op, {x, g.constant(g.reals(line, 1)), g.constant(g.reals(line, 1))},
                 g.storage(sometimes_quantized(g)));
  });
}

TEST_P(Kernels, Transpositions) {
  sweep(200, [](RandomGraph& g) {
    const ValueId x = g.feed(
        {g.one_of({1, 2}), edgy_channels(g), g.one_of({1, 3, 20}), edgy_channels(g)}, quantized());
    return g.transpose(g.add(Unary{{UnaryFunction::relu}}, {x}, g.type(x)), g.order(4));
  });
}

TEST_P(Kernels, Padding) {
  sweep(60, [](RandomGraph& g) {
    const ValueId x = g.feed({g.between(1, 2), g.between(1, 5), edgy_channels(g)}, quantized());
    Pad op{{0, 0, 0}, {0, 0, 0}, Padding::constant, 0.7F};
    op.before[g.between(0, 2)] = g.between(0, 3);
    op.after[g.between(0, 2)] = g.one_of({0, 1, 40});
    return g.add(op, {x}, g.type(x));
  });
}

TEST_P(Kernels, ShufflesAndStridedSlices) {
  sweep(400, [](RandomGraph& g) {
    const auto few = [&] { return g.one_of({1, 2, 3, 4, 12, 24}); };
    const Shape shape{g.one_of({1, 3, 40}), few(), g.one_of({1, 9, 50}), few(), g.between(1, 3)};
    const ValueId x = g.feed(shape, quantized());
    if (g.between(0, 1) == 0) return g.transpose(x, g.order(5));
    const int32_t axis = g.between(1, 4);
    const int32_t step = g.one_of({-2, -1, 2, 3});
    const Slice op = Slice::whole(shape).along(axis, step < 0 ? shape[axis] - 1 : 0,
                                               ceil_div(shape[axis], std::abs(step)), step);
    return g.add(op, {x}, g.type(x));
  });
}

TEST_P(Kernels, ActivationsOfExtremeValues) {
  sweep(100, [](RandomGraph& g) {
    constexpr std::array values{0.0F,    -0.0F, 1e-40F, 88.5F,     -88.5F,    104.5F,
                                -104.5F, 3e38F, -3e38F, HUGE_VALF, -HUGE_VALF};
    const ValueId x = g.feed({values.size()});
    g.feeds.back() = Tensor::floats({values.size()}, values);
    return g.add(Unary{random_function(g)}, {x}, g.storage(quantized()));
  });
}

// The emulator transposes with the same code, so it is no oracle here.
TEST(Transpose, MovesEachElementAndWritesNothingElse) {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomGraph g(seed);
    const int64_t size = g.one_of({1, 2, 4, 8});
    const int64_t count = edgy_channels(g) * g.one_of({1, 1, 2});
    const int64_t length = edgy_channels(g) * g.one_of({1, 1, 2});
    const int64_t from_pitch = (length + g.between(0, 1)) * size;
    const int64_t to_pitch = (count + g.between(0, 1)) * size;
    std::vector<std::byte> from(count * from_pitch);
    for (std::byte& byte : from) byte = static_cast<std::byte>(g.between(1, 255));
    std::vector<std::byte> expected(length * to_pitch + 64);
    std::vector<std::byte> found = expected;
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t column = 0; column < length; ++column) {
        std::copy_n(&from[row * from_pitch + column * size], size,
                    &expected[column * to_pitch + row * size]);
      }
    }
    kernels::transpose({from.data(), from_pitch, found.data(), to_pitch, count, length}, size);
    ASSERT_TRUE(found == expected) << "seed " << seed;
  }
}

TEST(Scalar, QuantizingRoundsHalfToEvenAndSaturates) {
  constexpr std::array values{0.5F, 1.5F, 2.5F, -0.5F, -1.5F, 300.0F, -300.0F, NAN};
  constexpr std::array<uint8_t, values.size()> levels{11, 13, 13, 11, 9, 255, 0, 0};
  for (const kernels::KernelSet* kernels : tested_kernels()) {
    std::array<uint8_t, values.size()> found{};
    kernels->unary({}, {std::as_bytes(std::span(values)).data(), {}},
                   {std::as_writable_bytes(std::span(found)).data(), {true, 1, 11}}, values.size());
    EXPECT_EQ(found, levels) << kernels->name;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(scalar::quantize(values[i], 1, 11), levels[i]);
  }
}

TEST(Scalar, SmoothActivationsAgreeWithTheMathLibrary) {
  for (int step = -2500; step <= 2500; ++step) {
    const float single = static_cast<float>(step) / 100;
    const double x = single;
    const double u = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
    for (const auto& [function, expected] :
         {std::pair{UnaryFunction::gelu, x / 2 * std::erfc(-x / std::numbers::sqrt2)},
          {UnaryFunction::gelu_tanh, x / 2 * (1 + std::tanh(u))},
          {UnaryFunction::mish, x * std::tanh(std::log1p(std::exp(x)))}}) {
      ASSERT_NEAR(scalar::apply({function}, single), expected, 5e-7 * std::abs(expected) + 5e-8)
          << cat(function, " of ", x);
    }
  }
}

TEST(Scalar, TanhIsWithinTwoUnitsOfTheLastPlace) {
  const auto tanh = [](float x) { return scalar::apply({UnaryFunction::tanh}, x); };
  for (int step = -60000; step <= 10000; ++step) {
    const float x = std::exp2(static_cast<float>(step) / 1000);
    ASSERT_NEAR(tanh(x) / std::tanh(double{x}), 1, 2.4e-7) << x;
    ASSERT_EQ(tanh(-x), -tanh(x)) << x;
  }
  EXPECT_EQ(tanh(HUGE_VALF), 1);
  EXPECT_EQ(tanh(-HUGE_VALF), -1);
  EXPECT_TRUE(std::signbit(tanh(-0.0F)));
  EXPECT_TRUE(std::isnan(tanh(NAN)));
}

TEST(Scalar, ExpIsWithinTwoUnitsOfTheLastPlace) {
  for (int step = -8700; step <= 8800; ++step) {
    const float x = static_cast<float>(step) / 100;
    ASSERT_NEAR(scalar::exp(x) / std::exp(double{x}), 1, 2.4e-7) << x;
  }
  EXPECT_EQ(scalar::exp(90), HUGE_VALF);
  EXPECT_EQ(scalar::exp(-HUGE_VALF), 0);
  EXPECT_TRUE(std::isnan(scalar::exp(NAN)));
}

}  // namespace
}  // namespace edgewise
