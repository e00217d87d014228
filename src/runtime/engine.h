#pragma once

#include "base/aligned_buffer.h"
#include "ir/emulator.h"
#include "kernels/dispatch.h"
#include "runtime/placement.h"

namespace edgewise::runtime {

struct EngineOptions {
  const kernels::KernelSet* kernels = &kernels::selected_kernels();
  bool fuse = true;  ///< Off for an observer, which must see every value on its own.
  Winograd winograd = Winograd::where_faster;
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
  int64_t arena_bytes() const { return placement_.arena_bytes; }
  int64_t live_bytes() const { return placement_.live_bytes; }

  std::span<const Task> tasks() const { return tasks_; }
  std::string_view kernel_of(size_t task) const {
    return steps_[task] ? steps_[task]->kernel() : "view";
  }

 private:
  friend class Context;

  void make_steps();

  Graph graph_;
  EngineOptions options_;
  std::vector<Task> tasks_;
  Placement placement_;
  std::vector<std::unique_ptr<Step>> steps_;  ///< For each task; null if it is idle.
  std::vector<bool> heads_need_;              ///< For each value.
  int64_t scratch_bytes_ = 0;
};

/// How far to run: a detector's decoder needs only the heads.
enum class Until { heads, outputs };

/// The memory and threads for running an engine. After its construction, nothing is allocated.
class Context {
 public:
  Context(const Engine& engine, int threads);

  /// Throws Invalid unless `inputs` have the graph's types. They are read where they are.
  void run(Inputs inputs, Until until = Until::outputs, Observer observer = {});
  /// Runs to the outputs, and calls `after` with each task's index.
  void run_stepwise(Inputs inputs, FunctionRef<void(size_t)> after);

  /// One of the graph's results, valid until the next run. It may lie inside an input.
  ConstView result(ValueId id) const;
  /// For work between runs, such as reading a frame.
  ThreadPool& pool() { return pool_; }

 private:
  void bind(Inputs inputs);
  void run_task(size_t index);

  const Engine& engine_;
  ThreadPool pool_;
  AlignedBuffer arena_;
  AlignedBuffer scratch_;
  std::vector<const std::byte*> bases_;  ///< Of the inputs and constants.
  std::vector<ConstView> operands_;
};

}  // namespace edgewise::runtime
