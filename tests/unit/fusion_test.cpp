#include "compile/compile.h"
#include "ir/emulator.h"
#include "support.h"

// What the runtime does across nodes: work fused into a product's store, attention in bands, and
// values that live inside others.

namespace edgewise::runtime {
namespace {

constexpr Slide three{.kernel = 3, .pad_before = 1, .pad_after = 1};

/// Grows a random network of images of one size, in which any value may be read again.
class Network : public RandomGraph {
 public:
  explicit Network(unsigned seed) : RandomGraph(seed), quantized_(seed % 4 > 0) {
    mixes_precisions = seed % 4 == 3;
    shared_ = storage(quantized_);
    values_ = {feed({one_of({1, 1, 2}), 8, between(1, 9), between(1, 9)}, quantized_)};
    while (values_.size() < 12) values_.push_back(grow(recent()));
    const auto flat = [&](ValueId x) { return reshape(x, {shape(x).product()}); };
    const ValueId joined = add(Concat{0}, {flat(recent()), flat(recent())}, shared_);
    graph.outputs = {between(0, 2) == 0 ? joined : values_.back(), values_[between(1, 10)]};
    graph = pruned(std::move(graph));
  }

 private:
  ValueId recent() {
    const auto last = static_cast<int32_t>(values_.size()) - 1;
    return values_[std::max(0, last - one_of({0, 0, 0, 1, 2, 5}))];
  }

  /// Views need values that are stored alike.
  Type some_storage() { return between(0, 3) > 0 ? shared_ : storage(quantized_); }

  ValueId activated(ValueId x) {
    const int32_t kind = between(0, 2);
    if (kind == 0) return x;
    return add(Unary{{kind == 1 ? UnaryFunction::relu : UnaryFunction::silu}}, {x}, some_storage());
  }

  ValueId layer(ValueId x, int64_t filters) {
    const auto groups = static_cast<int32_t>(filters == shape(x)[1] ? filters : 1);
    const Conv op = between(0, 1) == 0 ? Conv{} : Conv{{three, three}, one_of({1, groups})};
    return activated(conv(op, x, filters, quantized_));
  }

  ValueId grow(ValueId x) {
    const auto channels = static_cast<int32_t>(shape(x)[1]);
    switch (between(0, 6)) {
      case 0:
      case 1: {
        const ValueId y = layer(recent(), channels);
        return activated(add(Binary{}, between(0, 1) == 0 ? std::vector{x, y} : std::vector{y, x},
                             between(0, 3) == 0 ? storage(false) : some_storage()));
      }
      case 2: return add(Concat{1}, {x, layer(x, one_of({3, 16})), recent()}, some_storage());
      case 3: {
        const int32_t start = between(0, channels - 1);
        return slice(x, Slice::whole(shape(x)).along(1, start, between(1, channels - start)));
      }
      case 4: return add(Pool{Pooling::max, {three, three}}, {x}, type(x));
      default: return layer(x, one_of({5, 16, 32, 70}));
    }
  }

  ValueId conv(const Conv& op, ValueId x, int64_t filters, bool quantized) {
    if (quantized && !type(x).is_quantized()) x = add(Unary{}, {x}, shared_);
    return RandomGraph::conv(op, x, filters, quantized);
  }

  bool quantized_;
  Type shared_;
  std::vector<ValueId> values_;
};

TEST(Fusion, RandomNetworksKeepTheirBits) {
  int sums = 0;
  int views = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Network g(seed);
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
    const Engine engine(compile(g.graph));
    for (size_t index = 0; index < engine.launches().size(); ++index) {
      const Launch& launch = engine.launches()[index];
      sums += static_cast<int>(std::ranges::count_if(
          launch.fused, [](const Fused& own) { return own.operand.has_value(); }));
      views += engine.kernel_of(index) == "view" && launch.node->as<Reshape>() == nullptr;
    }
  }
  EXPECT_GT(sums, 200);
  EXPECT_GT(views, 100);
}

TEST(Fusion, ABendAndItsGainKeepTheirBits) {
  using U = UnaryFunction;
  int fused = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    RandomGraph g(seed);
    const int64_t filters = std::array{3, 16, 40, 70}[seed % 4];
    const auto layer = [&](ValueId x) { return g.conv(Conv{}, x, filters, true); };
    const ValueId first = layer(g.feed({1, 8, 5, 7}, true));
    const ValueId sums = layer(g.add(Unary{}, {first}, g.storage(true)));
    g.graph.values[sums].type = Type::float32(g.shape(sums));
    const ValueId bent = g.unary(std::array{U::silu, U::gelu, U::hard_swish}[seed % 3], sums, 1);
    std::vector<float> line(filters);
    for (int64_t i = 0; i < filters; ++i) line[i] = 0.3F + 0.07F * static_cast<float>(i * 7 % 11);
    const ValueId gains = g.constant(Tensor::floats({1, filters, 1, 1}, line));
    const Type wide{DType::uint16, {}, Quantization{{0.0007F}, 900}};
    const Type stored =
        std::array{g.storage(true), wide, Type{}, Type{}, g.storage(true)}[seed % 5];
    ValueId result = g.add(Gain{1}, {bent, gains, gains}, stored);
    if (seed % 5 > 2) result = g.add(Binary{}, {result, first}, g.storage(true));
    g.graph.outputs = {result};
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
    const Engine engine(compile(g.graph));
    for (const Launch& launch : engine.launches()) {
      fused += launch.fused.size() > 1 && launch.fused[1].node->as<Gain>() != nullptr;
    }
  }
  EXPECT_EQ(fused, 120);
}

/// Appends elementwise nodes, whose other operands have all of the shape's axes or only some.
ValueId with_post_ops(RandomGraph& g, ValueId x, int count, bool quantized) {
  for (int i = 0; i < count; ++i) {
    const Type stored = g.storage(quantized && g.between(0, 1) == 0);
    Shape shape = g.shape(x);
    const int32_t kind = g.between(0, 5);
    if (kind < 2) {
      using U = UnaryFunction;
      const U function = std::array{U::relu, U::clip, U::sigmoid, U::identity}[g.between(0, 3)];
      x = g.add(Unary{{function, -0.5F, 1.5F}}, {x}, stored);
      continue;
    }
    const int32_t kept = g.one_of({15, 15, 0, 2, 8, 12, 9});
    for (int axis = 0; axis < 4; ++axis) shape[axis] = (kept >> axis & 1) != 0 ? shape[axis] : 1;
    const ValueId other =
        g.constant(stored_as(g.reals(shape, 2), g.storage(quantized && g.between(0, 1) == 0)));
    const Binary op{kind < 4 ? BinaryFunction::add : BinaryFunction::multiply};
    x = g.add(op, g.between(0, 1) == 0 ? std::vector{x, other} : std::vector{other, x}, stored);
  }
  return x;
}

TEST(Fusion, AnyProductTakesAListOfPostOps) {
  std::array<size_t, 2> longest{};
  for (unsigned seed = 0; seed < 400; ++seed) {
    RandomGraph g(seed);
    const bool quantized = seed % 3 > 0;
    const int64_t columns = g.one_of({1, 3, 8, 21, 70});
    const ValueId x = g.feed({g.between(1, 2), columns, g.between(1, 5), 8}, quantized);
    const Conv op{{three, three}, g.one_of({1, static_cast<int32_t>(columns)})};
    const ValueId product =
        seed % 2 == 0 ? g.conv(op, x, columns, quantized && g.between(0, 1) == 0)
                      : g.add(MatMul{}, {x, g.feed({8, columns}, quantized)}, g.storage(quantized));
    g.mixes_precisions = seed % 3 == 2;
    g.graph.outputs = {with_post_ops(g, product, g.between(1, 7), quantized)};
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
    const Engine engine(compile(g.graph));
    for (const Launch& launch : engine.launches()) {
      longest[seed % 2] = std::max(longest[seed % 2], launch.fused.size());
    }
  }
  EXPECT_EQ(longest, (std::array<size_t, 2>{kernels::Store::most_ops, kernels::Store::most_ops}));
}

TEST(Fusion, AttentionKeepsItsBitsInBands) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    RandomGraph g(seed);
    const bool quantized = seed % 3 > 0;
    const int64_t heads = g.between(1, 3);
    const int64_t keys = g.one_of({5, 37});
    const ValueId queries = g.feed({g.between(1, 2), heads, g.one_of({1, 7, 101}), 6}, quantized);
    const auto right = [&](int64_t rows, int64_t columns) {
      return g.feed({1, g.between(0, 1) == 0 ? 1 : heads, rows, columns}, quantized);
    };
    const Type wide{DType::uint16, {}, Quantization{{0.001F}, 30000}};
    const ValueId scores = g.add(MatMul{}, {queries, right(6, keys)}, quantized ? wide : Type{});
    ValueId shares =
        g.add(Softmax{3}, {with_post_ops(g, scores, g.between(0, 2), quantized)},
              quantized ? Type{DType::uint16, {}, Quantization{{1.0F / 65535}, 0}} : Type{});
    if (seed % 6 == 0) {
      const ValueId is_number = g.add(Compare{}, {shares, shares});
      shares = g.add(Select{}, {is_number, shares, g.constant(g.reals({1}))});
    }
    const ValueId mixed = g.add(MatMul{}, {shares, right(keys, 9)}, g.storage(quantized));
    g.graph.outputs = {with_post_ops(g, mixed, g.between(0, 1), quantized)};
    const bool is_seen = seed % 10 == 9;
    if (is_seen) g.graph.outputs.push_back(scores);
    ASSERT_TRUE(runtime_equals_emulator(g.graph, g.feeds)) << "seed " << seed;
    const Engine engine(compile(g.graph), {.band_bytes = 1});
    if (std::ranges::any_of(engine.graph().nodes, &Node::as<Lookup>)) continue;
    EXPECT_EQ(contains(kernel_names(engine), "attention"), !is_seen) << "seed " << seed;
  }
}

TEST(Fusion, ABendStaysCloseToItsFunction) {
  using U = UnaryFunction;
  for (const auto& [function, error] :
       {std::pair{U::silu, 0.02}, {U::gelu, 0.005}, {U::hard_swish, 1e-5}}) {
    for (int step = -2000; step <= 2000; ++step) {
      const float x = static_cast<float>(step) / 100;
      const double gate = function == U::silu   ? 1 / (1 + std::exp(-x))
                          : function == U::gelu ? std::erfc(-x / std::sqrt(2.0)) / 2
                                                : std::clamp(x / 6 + 0.5, 0.0, 1.0);
      ASSERT_NEAR(scalar::apply({function, 1}, x), x * gate,
                  std::abs(x) <= 3 ? std::min(error, 0.005) : error)
          << x;
    }
  }
}

TEST(Fusion, AHeadKeepsItsBitsWhenTheTailIsSkipped) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Network g(seed);
    g.graph.heads = {g.graph.outputs.back()};
    const Engine engine(compile(g.graph));
    const auto head = [&](Until until) {
      Context context(engine, 1);
      context.run(views_of(g.feeds), until);
      return Tensor(context.result(engine.graph().heads[0]));
    };
    ASSERT_TRUE(head(Until::heads).bytes() == head(Until::outputs).bytes()) << "seed " << seed;
  }
}

TEST(Fusion, ASplitAResidualAndAConcatenationTakeNoStepOfTheirOwn) {
  RandomGraph g(1);
  const Type bytes = g.storage(true);
  const auto layer = [&](const Conv& op, ValueId x, int64_t filters) {
    return g.add(Unary{{UnaryFunction::silu}}, {g.conv(op, x, filters, true)}, bytes);
  };
  const ValueId whole = layer({}, g.feed({1, 8, 6, 6}, true), 32);
  const ValueId half = g.slice(whole, Slice::whole(g.shape(whole)).along(1, 16, 16));
  const ValueId sum = g.add(Binary{}, {half, layer({{three, three}}, half, 16)}, bytes);
  g.graph.outputs = {g.conv({}, g.add(Concat{1}, {whole, sum}, bytes), 8)};
  EXPECT_TRUE(runtime_equals_emulator(g.graph, g.feeds));

  const Engine engine(compile(g.graph));
  for (size_t index = 0; index < engine.launches().size(); ++index) {
    const Node& node = *engine.launches()[index].node;
    EXPECT_FALSE(node.as<Lookup>() || node.as<Binary>());
    if (node.as<Concat>() || node.as<Slice>()) {
      EXPECT_EQ(engine.kernel_of(index), "view");
    }
  }
}

}  // namespace
}  // namespace edgewise::runtime
