#pragma once

#include <mutex>

#include "commands/run.h"
#include "kernels/pixel/frame.h"

namespace edgewise::python {

/// One stage of a model, for any number of threads at once. It knows nothing of Python.
class LoadedModel {
 public:
  LoadedModel(const RunOptions& options, bool ends_at_cut, Reporter& reporter);

  /// As `inspect --json` has it, and the types in which the graph takes its inputs.
  Document describe() const;

  void reset_state();
  /// `sizes` are those of the first input's images, if any.
  std::vector<Tensor> run(Inputs inputs, std::span<const ImageSize> sizes);
  /// For each item of a batch.
  std::vector<Findings> predict(Inputs inputs, std::span<const ImageSize> sizes,
                                const DecodeOptions& options);
  Findings predict(const Frame& frame, const DecodeOptions& options);
  /// One item of an input.
  Tensor prepare(size_t input, const Frame& frame) const;
  std::unique_ptr<VideoRun> open_video(const std::string& source, const DecodeOptions& options,
                                       bool tracks) const;

  const SecondStage* second_stage() const { return second_ ? &second_->stage : nullptr; }
  const Description& description() const { return runner_.model().description; }

 private:
  /// With one that no other thread holds.
  void with_session(FunctionRef<void(Session&)> use);
  void check(Inputs inputs) const;
  /// Throws an Error if it has no decoder.
  const Description& decoded_model() const;
  Type input_type(size_t index) const;
  std::optional<Placement> placement_of(std::span<const ImageSize> sizes, int32_t item) const;

  RunOptions options_;
  Runnable model_;
  const Runner& runner_;
  std::optional<SecondModel> second_;
  std::mutex state_mutex_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace edgewise::python
