#pragma once

#include "data/samples.h"
#include "flow/model_file.h"
#include "runtime/engine.h"

namespace edgewise {

/// Throws an Error if an operator with no definition is in the way. Without `all_outputs`, a
/// detector needs only its heads.
void refuse_opaque(const Model& model, bool all_outputs);

/// Runs one stage of a model: the quantized stage in the emulator, and the others in the runtime.
class Runner {
 public:
  /// With `fuse` off, an observer sees every value.
  Runner(const ModelFile& file, Stage stage, bool fuse = true);
  /// For a model at that stage.
  Runner(Model model, Stage stage, bool fuse = true);

  /// With the graph that really runs, whose values an observer sees.
  const Model& model() const { return model_; }
  /// Null for the emulator.
  const runtime::Engine* engine() const { return engine_ ? &*engine_ : nullptr; }

  /// Runs samples one after another. Each thread needs its own.
  class Session {
   public:
    Session(const Runner& runner, int threads);

    /// Without `all_outputs`, a detector stops at its heads.
    void run(std::span<const Tensor> inputs, bool all_outputs, Observer observer = {});

    /// Null for the emulator.
    ThreadPool* pool() { return context_ ? &context_->pool() : nullptr; }

    // Of the last run.
    std::vector<ConstView> outputs() const;
    std::vector<ConstView> heads() const;
    /// Copies, in NCHW.
    std::vector<Tensor> planar_heads() const;
    /// The outputs before any epilogue, whose shapes are fixed.
    std::vector<ConstView> graph_outputs() const;
    /// Of one item of a batch. Boxes are in the pixels of the sample's picture, if it has one.
    Findings decode(const Sample& sample, const DecodeOptions& options, int32_t item = 0) const;

   private:
    std::vector<ConstView> results(size_t first, size_t count) const;

    const Runner& runner_;
    const Model& model_;
    std::optional<runtime::Context> context_;
    std::vector<Tensor> emulated_;
    std::vector<Tensor> interpreted_;
  };

 private:
  Model model_;
  bool has_opaque_ = false;
  std::optional<runtime::Engine> engine_;
};

}  // namespace edgewise
