#pragma once

#include <deque>
#include <functional>
#include <map>

#include "ir/model.h"
#include "kernels/pixel/frame_reader.h"
#include "runtime/engine.h"

namespace edgewise {

/// Throws an Error if an operator with no definition is in the way. Without `all_outputs`, the
/// heads may be enough.
void refuse_opaque(const Model& model, bool all_outputs);

/// Whether the model must be given one input, which takes one image by a known preprocessing.
bool takes_one_image(const Description& model);
/// Throws an Error unless it does.
void require_one_image(const Description& model);

/// A whole model made ready to run: a compiled graph in an engine, and any other in the emulator.
class Program {
 public:
  /// With `fuse` off, an observer sees every value. `smaller` is the model at each of its inputs'
  /// `smaller_shapes`.
  explicit Program(Model model, bool fuse = true, std::vector<Model> smaller = {});
  using ExecutorMaker = std::function<std::unique_ptr<Executor>(int threads)>;
  /// For a model that something else runs. Its graph needs only inputs and results. So many
  /// `sessions` keep its device busy; 0 means the CPU.
  Program(Model model, ExecutorMaker maker, int sessions = 0)
      : model_(std::move(model)), maker_(std::move(maker)), sessions_(sessions) {}

  /// With the graph that really runs, whose values an observer sees.
  const Model& model() const { return model_; }
  /// Itself, or the program for a smaller shape that holds the image.
  const Program& sized_for(ImageSize image) const;
  /// Those for the smaller shapes, and last itself.
  std::span<const Program* const> sizes() const { return sizes_; }
  /// Null for the emulator.
  const runtime::Engine* engine() const { return engine_ ? &*engine_ : nullptr; }
  std::unique_ptr<Executor> make_executor(int threads) const;
  /// How many sessions side by side give the most samples a second, with so many threads in all.
  int sessions_for(int threads) const;

 private:
  friend class Session;

  Model model_;
  bool has_opaque_ = false;
  std::optional<runtime::Engine> engine_;
  ExecutorMaker maker_;
  int sessions_ = 0;
  std::vector<std::unique_ptr<Program>> smaller_;
  std::vector<const Program*> sizes_{this};
};

/// Runs samples one after another. Each thread needs its own.
class Session {
 public:
  Session(const Program& program, int threads);

  /// Without `all_outputs`, it stops at the heads if they suffice. The inputs are read where they
  /// are, and their shapes choose the model's size. One that `is_supplied` may be left out, or have
  /// no data.
  void run(Inputs inputs, bool all_outputs, Observer observer = {});
  void run(std::span<const Tensor> inputs, bool all_outputs, Observer observer = {}) {
    run(views_of(inputs), all_outputs, observer);
  }

  /// Says where the image of the next runs lies, for inputs that are filled from it.
  void measure(const std::optional<Placement>& placement) { placement_ = placement; }
  /// The next run starts with a state of zeros.
  void reset_state();

  /// What it reads may be quantized already, which `run` takes as it is.
  FrameReader reader_for(const Program& size, size_t input) const;

  // For a model that `takes_one_image`.
  /// The input for `run`, until the next call.
  ConstView prepare(const Frame& frame);
  /// Prepares, runs and decodes.
  Findings predict(const Frame& frame, const DecodeOptions& options);

  /// Whether decoded findings are not complete without another look at the image. `complete` takes
  /// it, and may run the model again.
  bool needs_pixels(ImageSize image, const DecodeOptions& options) const;
  void complete(const Frame& frame, const DecodeOptions& options, Findings& findings);

  // As in Executor.
  bool take_frame(size_t input, const Frame& frame) { return executor_->take_frame(input, frame); }
  void select(const DecodeOptions& options) { executor_->select(options); }
  ThreadPool* pool() { return executor_->pool(); }

  const Program& program() const { return program_; }

  // Of the last run.
  const Model& model() const { return current_->model_; }
  ConstView output(size_t index) const;
  std::vector<ConstView> outputs() const;
  std::vector<ConstView> heads() const { return results(model().graph.heads); }
  /// Copies, in NCHW.
  std::vector<Tensor> planar_heads() const;
  /// The outputs before any epilogue, whose shapes are fixed.
  std::vector<ConstView> graph_outputs() const { return results(model().graph.outputs); }
  /// Of one item of a batch. Boxes are in the pixels of the placed image, if there is one.
  Findings decode(const std::optional<Placement>& placement, const DecodeOptions& options,
                  int32_t item = 0) const;

 private:
  std::vector<ConstView> results(std::span<const ValueId> ids) const;

  void choose(const Program& size);
  Inputs completed(Inputs given);
  void keep_state();
  std::vector<Tensor> outputs_to_decode(int32_t item) const;

  const Program& program_;
  int threads_;
  const Program* current_ = nullptr;
  std::map<const Program*, std::unique_ptr<Executor>> executors_;
  Executor* executor_ = nullptr;
  std::vector<Tensor> interpreted_;
  std::map<const Program*, FrameReader> readers_;
  std::optional<Placement> placement_;
  /// For each input that `is_supplied`. Outputs may lie in the one, so a state goes into the other.
  std::vector<std::array<Tensor, 2>> supplied_;
  size_t turn_ = 0;
  std::vector<ConstView> inputs_;
};

/// As many as give the most samples a second. They share so many threads in all.
std::deque<Session> parallel_sessions(const Program& program, int threads);

}  // namespace edgewise
