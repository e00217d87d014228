#pragma once

#include "data/dumps/dumps.h"
#include "pipeline/stage_run.h"

namespace edgewise {

/// Tensors that another program has saved for some of the samples.
struct SavedTensors {
  /// One folder may hold a file or a folder for each of `stems`. Anything else is for the first.
  SavedTensors(std::span<const std::string> paths, std::span<const std::string> stems,
               const DumpFlags& flags);

  /// Keeps those of these samples, and numbers them anew.
  void select(std::span<const size_t> indices);

  std::map<size_t, Dumps> by_sample;
};

/// Adds one sample's saved outputs and heads to `agreement`, and says whether inner tensors are
/// saved too. Throws an Error if no result is among them.
bool compare_dumps(Dumps dumps, const Model& model, const StageResults& results,
                   Agreement& agreement, Reporter& reporter);

/// Fills `agreement` with how the saved outputs and heads agree with `run`. If they do not, saved
/// inner tensors show where they part.
void compare_saved(const SavedTensors& saved, const StageRun& run, std::span<const Sample> samples,
                   Agreement& agreement, Reporter& reporter);

}  // namespace edgewise
