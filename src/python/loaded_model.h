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

  std::vector<Tensor> run(Inputs inputs);
  /// For each item of a batch, as `run --json` has it. `sizes` are those of its images, if any.
  Document predict(Inputs inputs, std::span<const ImageSize> sizes, const DecodeOptions& options);
  /// One item of an input.
  Tensor prepare(size_t input, const Frame& frame) const;

 private:
  LoadedModel(ModelFile file, const RunOptions& options, bool ends_at_cut);

  /// Runs in a session that no other thread holds.
  void with_session(Inputs inputs, bool all_outputs, FunctionRef<void(const Session&)> read);
  Type input_type(size_t index) const;

  Runner runner_;
  int threads_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace edgewise::python
