#pragma once

#include "base/aligned_buffer.h"
#include "ir/emulator.h"
#include "kernels/dispatch.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {

struct EngineOptions {
  const kernels::KernelSet* kernels = &kernels::selected_kernels();
  bool fuse = true;  ///< Off for an observer that must see every value.
};

/// A compiled graph made ready for this CPU: kernels chosen, weights packed, the arena planned.
/// It never changes, so any number of contexts can share it.
class Engine {
 public:
  /// Takes a verified NHWC graph. Throws Invalid if it cannot be run.
  explicit Engine(Graph graph, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const Graph& graph() const { return graph_; }
  std::string_view isa() const { return isa_; }
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  friend class Context;

  struct Task {
    const Node* node;
    ValueId output;              ///< The node's, or its fused activation's.
    std::unique_ptr<Step> step;  ///< Null where the output is the input's own memory.
  };

  void schedule(const EngineOptions& options);
  void plan_memory();

  Graph graph_;
  std::string_view isa_;
  std::vector<Task> tasks_;
  size_t tasks_for_heads_ = 0;
  std::vector<int64_t> offsets_;  ///< For each task.
  int64_t arena_bytes_ = 0;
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

  /// One of the graph's results, valid until the next run.
  ConstView result(ValueId id) const { return {engine_.graph_.type(id), addresses_[id]}; }

 private:
  const Engine& engine_;
  ThreadPool pool_;
  AlignedBuffer arena_;
  AlignedBuffer scratch_;
  std::vector<const std::byte*> addresses_;
  std::vector<ConstView> operands_;
};

}  // namespace edgewise::runtime
