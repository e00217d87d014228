#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/cores.h"
#include "compile/compile.h"
#include "ir/emulator.h"
#include "runtime/arena.h"
#include "runtime/engine.h"
#include "support.h"

namespace {

std::atomic<size_t> allocations{0};

}  // namespace

// Out of line, or GCC sees `free` take a pointer from `new` and warns.
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(std::max<size_t>(size, 1));
}
void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }

namespace edgewise::runtime {
namespace {

/// One node for each kind of step.
RandomGraph every_step(bool quantized) {
  RandomGraph g(3);
  const Slide three{.kernel = 3, .pad_before = 1, .pad_after = 1};
  ValueId x = g.conv({{three, three}}, g.feed({1, 3, 64, 64}, quantized), 16, quantized);
  x = g.add(Unary{{UnaryFunction::silu}}, {x}, g.storage(quantized));
  x = g.add(Binary{}, {x, g.conv({{three, three}, 16}, x, 16, quantized)}, g.storage(quantized));
  x = g.add(Resize{{32, 32}, {0.5F, 0.5F}, Interpolation::linear}, {x}, g.type(x));
  x = g.add(Concat{1}, {x, g.add(Pool{Pooling::max, {three, three}}, {x}, g.storage(quantized))},
            g.type(x));
  x = g.add(Pad{{0, 0, 1, 1}, {0, 0, 1, 1}, Padding::reflect}, {x}, g.type(x));
  x = g.add(MatMul{}, {x, g.transpose(x, {0, 1, 3, 2})});
  x = g.add(MatMul{}, {g.add(Softmax{3}, {x}), g.constant(g.reals({34, 3}))});
  x = g.add(Softmax{1}, {g.slice(x, Slice::whole(g.shape(x)).along(1, 2, 20))});
  g.graph.outputs = {g.add(Reduce{Reduction::sum, 2}, {x})};
  return g;
}

TEST(Runtime, InferenceAllocatesNothing) {
  for (const bool quantized : {false, true}) {
    const RandomGraph g = every_step(quantized);
    const Engine engine(compile(g.graph), {.band_bytes = 1});
    EXPECT_TRUE(contains(kernel_names(engine), "attention"));
    const std::vector<ConstView> inputs = views_of(g.feeds);
    for (const int threads : {1, 2}) {
      const size_t at_start = allocations;
      Context context(engine, threads);
      const size_t when_ready = allocations;
      context.run(inputs);
      EXPECT_EQ(allocations, when_ready);
      EXPECT_GT(when_ready, at_start) << "allocations are not being counted";
    }
    EXPECT_TRUE(runtime_equals_emulator(g.graph, g.feeds));
  }
}

TEST(Runtime, ContextsShareOneEngineWithoutDisturbingEachOther) {
  RandomGraph g = every_step(true);
  const Engine engine(compile(g.graph));
  std::array<int, 3> right{};
  std::vector<std::jthread> threads;
  for (int& count : right) {
    const std::vector inputs{g.reals(g.feeds[0].shape())};
    threads.emplace_back([&, inputs, expected = emulate(g.graph, inputs)[0]] {
      Context context(engine, 1);
      for (int run = 0; run < 20; ++run) {
        context.run(views_of(inputs));
        count += Tensor(context.result(engine.graph().outputs[0])).bytes() == expected.bytes();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, (std::array{20, 20, 20}));
}

TEST(Runtime, SkipsTheTailEvenIfAHeadIsDequantizedAfterIt) {
  RandomGraph g(1);
  const ValueId head = g.conv({}, g.feed({1, 4, 3, 3}, true), 8, true);
  g.graph.heads = {head};
  g.graph.outputs = {g.conv({}, head, 5)};
  const Engine engine(compile(g.graph), {.fuse = false});
  const auto makes_the_output = [&](Until until) {
    bool made = false;
    Context(engine, 1).run(views_of(g.feeds), until, [&](ValueId /*id*/, ConstView value) {
      made = made || value.elements() == g.shape(g.graph.outputs[0]).product();
    });
    return made;
  };
  EXPECT_TRUE(makes_the_output(Until::outputs));
  EXPECT_FALSE(makes_the_output(Until::heads));
}

TEST(Runtime, TakesAnImageThatIsQuantizedAlready) {
  RandomGraph g(1);
  const ValueId x = g.feed({1, 3, 9, 11});
  const Type levels = g.storage(true, g.shape(x));
  g.graph.outputs = {g.conv({{{3}, {3}}}, g.add(Unary{}, {x}, levels), 5)};
  const Engine engine(compile(g.graph));
  ASSERT_NE(engine.quantized_input(), nullptr);
  Context context(engine, 1);
  const std::vector given{transposed(stored_as(g.feeds[0], levels), nchw_to_nhwc())};
  context.run(views_of(given));
  EXPECT_EQ(Tensor(context.result(engine.graph().outputs[0])).bytes(),
            emulate(g.graph, g.feeds)[0].bytes());
}

TEST(Runtime, RefusesAnInputOfTheWrongShape) {
  RandomGraph g = every_step(false);
  const Engine engine(compile(g.graph));
  EXPECT_THROW(Context(engine, 1).run(views_of(std::array{g.reals({1, 3, 64, 63})})), Invalid);
}

TEST(Arena, BuffersThatLiveTogetherNeverOverlap) {
  RandomGraph g(5);
  std::vector<Lifetime> buffers;
  buffers.reserve(300);
  for (int64_t step = 0; step < 300; ++step) {
    buffers.push_back({g.between(1, 5000), step, step + g.between(0, 20)});
  }
  const ArenaPlan plan = plan_arena(buffers);
  EXPECT_LE(plan.bytes, most_alive(buffers) * 115 / 100);
  for (size_t a = 0; a < buffers.size(); ++a) {
    EXPECT_LE(plan.offsets[a] + buffers[a].bytes, plan.bytes);
    for (size_t b = a + 1; b < buffers.size() && buffers[b].first <= buffers[a].last; ++b) {
      EXPECT_TRUE(plan.offsets[a] + buffers[a].bytes <= plan.offsets[b] ||
                  plan.offsets[b] + buffers[b].bytes <= plan.offsets[a]);
    }
  }
}

TEST(Arena, AChainNeedsTwoBuffers) {
  std::vector<Lifetime> buffers;
  buffers.reserve(50);
  for (int64_t step = 0; step < 50; ++step) buffers.push_back({640, step, step + 1});
  EXPECT_EQ(most_alive(buffers), 1280);
  EXPECT_EQ(plan_arena(buffers).bytes, 1280);
}

TEST(Cores, TheLittleOnesCountOnlyWithoutBigOnes) {
  const std::string folder = cat(testing::TempDir(), "cores", getpid());
  const std::array capacities{414, 414, 1002, 1024};
  for (int core = 0; core < 4; ++core) {
    const std::string own = cat(folder, "/cpu", core);
    std::filesystem::create_directories(own + "/regs/identification");
    std::ofstream(own + "/cpu_capacity") << capacities[core] << '\n';
    std::ofstream(own + "/regs/identification/midr_el1")
        << (core < 2 ? "0x00000000412fd050\n" : "0x00000000414fd0b0\n");
  }
  EXPECT_EQ(fast_cores_among({0, 1, 2, 3}, folder), std::vector({2, 3}));
  EXPECT_EQ(fast_cores_among({0, 1}, folder), std::vector({0, 1}));
  EXPECT_TRUE(issue_in_order(std::array{0, 1}, folder));
  EXPECT_FALSE(issue_in_order(std::array{1, 2}, folder));
  std::filesystem::remove_all(folder);
  EXPECT_EQ(fast_cores_among({0, 3}, folder), std::vector({0, 3}));
}

TEST(ThreadPool, RunsEachTaskOnceInEveryRound) {
  ThreadPool pool(3);
  std::vector<int> counts(17);
  for (int round = 0; round < 1000; ++round) {
    pool.for_each(17, [&](int64_t index, int) { ++counts[index]; });
    pool.for_each_in_place(17, [&](int64_t index, int) { ++counts[index]; });
  }
  EXPECT_EQ(counts, std::vector<int>(17, 2000));
}

TEST(ThreadPool, RethrowsTheFirstFailureAndStaysUsable) {
  ThreadPool pool(2);
  try {
    pool.for_each(100, [](int64_t index, int) { require(index < 40, index); });
    FAIL();
  } catch (const Invalid& cause) {
    EXPECT_STREQ(cause.what(), "40");
  }
  std::atomic<int> done{0};
  pool.for_each(5, [&](int64_t, int) { ++done; });
  EXPECT_EQ(done, 5);
}

}  // namespace
}  // namespace edgewise::runtime
