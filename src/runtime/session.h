#pragma once

#include <deque>
#include <functional>

#include "ir/model.h"
#include "kernels/pixel/frame_reader.h"
#include "runtime/engine.h"

namespace edgewise {

/// Throws an Error if an operator with no definition is in the way. Without `all_outputs`, the
/// heads may be enough.
void refuse_opaque(const Model& model, bool all_outputs);

/// Whether the model has one input, which takes one image by a known preprocessing.
bool takes_one_image(const Description& model);
/// Throws an Error unless it does.
void require_one_image(const Description& model);

/// A whole model made ready to run: a compiled graph in an engine, and any other in the emulator.
class Program {
 public:
  /// With `fuse` off, an observer sees every value.
  explicit Program(Model model, bool fuse = true);
  using ExecutorMaker = std::function<std::unique_ptr<Executor>(int threads)>;
  /// For a model that something else runs. Its graph needs only inputs and results. So many
  /// `sessions` keep its device busy; 0 means the CPU.
  Program(Model model, ExecutorMaker maker, int sessions = 0)
      : model_(std::move(model)), maker_(std::move(maker)), sessions_(sessions) {}

  /// With the graph that really runs, whose values an observer sees.
  const Model& model() const { return model_; }
  /// Null for the emulator.
  const runtime::Engine* engine() const { return engine_ ? &*engine_ : nullptr; }
  std::unique_ptr<Executor> make_executor(int threads) const;
  /// How many sessions side by side give the most samples a second, with so many threads in all.
  int sessions_for(int threads) const { return sessions_ > 0 ? sessions_ : std::min(threads, 4); }

 private:
  friend class Session;

  Model model_;
  bool has_opaque_ = false;
  std::optional<runtime::Engine> engine_;
  ExecutorMaker maker_;
  int sessions_ = 0;
};

/// Runs samples one after another. Each thread needs its own.
class Session {
 public:
  Session(const Program& program, int threads);

  /// Without `all_outputs`, it stops at the heads if they suffice. The inputs are read where they
  /// are.
  void run(Inputs inputs, bool all_outputs, Observer observer = {});
  void run(std::span<const Tensor> inputs, bool all_outputs, Observer observer = {}) {
    run(views_of(inputs), all_outputs, observer);
  }

  // For a model that `takes_one_image`.
  /// The input for `run`, until the next call.
  ConstView prepare(const Frame& frame);
  /// Prepares, runs and decodes.
  Findings predict(const Frame& frame, const DecodeOptions& options);

  // As in Executor.
  bool take_frame(size_t input, const Frame& frame) { return executor_->take_frame(input, frame); }
  void select(const DecodeOptions& options) { executor_->select(options); }
  ThreadPool* pool() { return executor_->pool(); }

  // Of the last run.
  ConstView output(size_t index) const;
  std::vector<ConstView> outputs() const;
  std::vector<ConstView> heads() const { return results(model_.graph.heads); }
  /// Copies, in NCHW.
  std::vector<Tensor> planar_heads() const;
  /// The outputs before any epilogue, whose shapes are fixed.
  std::vector<ConstView> graph_outputs() const { return results(model_.graph.outputs); }
  /// Of one item of a batch. Boxes are in the pixels of the placed image, if there is one.
  Findings decode(const std::optional<Placement>& placement, const DecodeOptions& options,
                  int32_t item = 0) const;

 private:
  std::vector<ConstView> results(std::span<const ValueId> ids) const;

  const Program& program_;
  const Model& model_;
  std::unique_ptr<Executor> executor_;
  std::vector<Tensor> interpreted_;
  std::optional<FrameReader> reader_;
};

/// As many as give the most samples a second. They share so many threads in all.
std::deque<Session> parallel_sessions(const Program& program, int threads);

}  // namespace edgewise
