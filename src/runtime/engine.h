#pragma once

#include "base/aligned_buffer.h"
#include "kernels/dispatch.h"
#include "runtime/executor.h"
#include "runtime/memory_plan.h"

namespace edgewise::runtime {

struct EngineOptions {
  const kernels::KernelSet* kernels = &kernels::selected_kernels();
  bool fuse = true;  ///< Off for an observer, which must see every value on its own.
  Winograd winograd = Winograd::where_faster;
  int64_t band_bytes = 256 << 10;  ///< Of attention's scores, that stay in the cache.
};

/// Where a graph begins by quantizing its first input, a run may take that input quantized.
struct QuantizedInput {
  ValueId value = 0;
  ValueId on_the_way = 0;      ///< Or `value`, if no other lies between.
  bool is_transposed = false;  ///< From NCHW to NHWC.
};

/// A compiled graph made ready for this CPU: kernels chosen, weights packed, the arena planned.
/// It never changes, so any number of contexts can share it.
class Engine {
 public:
  /// Takes a verified NHWC graph. Throws Invalid if it cannot be run.
  explicit Engine(Graph graph, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Without the elements of the weights that were packed.
  const Graph& graph() const { return graph_; }
  const kernels::KernelSet& kernels() const { return *options_.kernels; }
  int64_t arena_bytes() const { return memory_.arena_bytes; }
  int64_t live_bytes() const { return memory_.live_bytes; }

  const QuantizedInput* quantized_input() const {
    return quantized_input_ ? &*quantized_input_ : nullptr;
  }

  std::span<const Launch> launches() const { return launches_; }
  std::string_view kernel_of(size_t launch) const {
    return steps_[launch] ? steps_[launch]->kernel() : "view";
  }

 private:
  friend class Context;

  void make_steps();

  Graph graph_;
  EngineOptions options_;
  std::vector<Launch> launches_;
  MemoryPlan memory_;
  std::vector<std::unique_ptr<Step>> steps_;  ///< For each launch; null if it is idle.
  std::vector<bool> heads_need_;              ///< For each value.
  int64_t scratch_bytes_ = 0;
  std::optional<QuantizedInput> quantized_input_;
};

/// The memory and threads for running an engine. After its construction, nothing is allocated.
class Context final : public Executor {
 public:
  Context(const Engine& engine, int threads);

  void run(Inputs inputs, Until until = Until::outputs, Observer observer = {}) override;
  /// Runs to the outputs, and calls `after` with each launch's index.
  void run_stepwise(Inputs inputs, FunctionRef<void(size_t)> after);

  ConstView result(ValueId id) const override;
  ThreadPool* pool() override { return &pool_; }

 private:
  void bind(Inputs inputs);
  void run_launch(size_t index);

  const Engine& engine_;
  ThreadPool pool_;
  AlignedBuffer arena_;
  AlignedBuffer scratch_;
  std::vector<const std::byte*> bases_;  ///< Of the inputs and constants.
  std::vector<ConstView> operands_;
  const std::byte* levels_ = nullptr;  ///< The QuantizedInput, if this run was given it.
};

}  // namespace edgewise::runtime
