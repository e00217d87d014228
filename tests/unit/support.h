#pragma once

#include <gtest/gtest.h>

#include <random>

#include "ir/builder.h"
#include "runtime/engine.h"

namespace edgewise {

/// Builds a graph from seeded random parts, and keeps a random tensor for each input.
class RandomGraph : public Builder {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) {}

  std::vector<Tensor> feeds;
  /// Whether `storage` and `conv` also choose 16-bit activations and 4-bit weights.
  bool mixes_precisions = false;

  int32_t between(int32_t low, int32_t high);
  int32_t one_of(std::initializer_list<int32_t> choices);
  Permutation order(int rank);
  Tensor reals(const Shape& shape, float amplitude = 4);

  /// Float, or uint8 over roughly the range of `reals`, so that some values saturate.
  Type storage(bool quantized, const Shape& shape = {});
  ValueId feed(const Shape& shape, bool quantized = false);
  /// With random weights: integer ones if `x` is quantized.
  ValueId conv(const Conv& op, ValueId x, int64_t filters, bool quantized_output = false);

 private:
  std::mt19937 random_;
};

/// This CPU's, and through SIMDe the VNNI sets that it lacks, or all with EDGEWISE_TEST_EMULATED.
/// With EDGEWISE_ISA, that one alone.
std::vector<const kernels::KernelSet*> tested_kernels();

/// Compiles the graph and runs it with each of those, on 1 and 2 threads, with and without
/// Winograd.
testing::AssertionResult runtime_equals_emulator(const Graph& graph,
                                                 std::span<const Tensor> inputs);

std::vector<std::string> kernel_names(const runtime::Engine& engine);

/// The largest difference between the two graphs' results, each relative to 1 + |expected|.
float largest_error(const Graph& expected, const Graph& actual, std::span<const Tensor> inputs);

std::vector<std::string> operator_labels(const Graph& graph);

}  // namespace edgewise
