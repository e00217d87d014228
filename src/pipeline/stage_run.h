#pragma once

#include "pipeline/agreement.h"
#include "pipeline/runner.h"

namespace edgewise {

/// What one stage gives for one sample, all as float32.
struct StageResults {
  std::vector<Tensor> heads;    ///< In NCHW.
  std::vector<Tensor> ends;     ///< The graph's outputs, before any epilogue.
  std::vector<Tensor> outputs;  ///< Like `ends`, empty if the tail cannot be run.
};

/// Whether a model has no operator without a definition, even after its heads.
bool tail_runs(const Model& model);
/// Of a session's last run, which went to the outputs if `whole`.
StageResults results_of(const Session& session, bool whole);

/// One stage of a model, run so that it can be held against another.
class StageRun {
 public:
  /// With `emulated`, it runs in the emulator whatever its stage. It goes to the outputs if it can.
  StageRun(Model model, Stage stage, bool emulated, std::span<const Sample> samples, int threads,
           Until until = Until::outputs);

  Stage stage() const { return stage_; }
  const Model& model() const { return model_; }
  /// For each sample.
  const std::vector<StageResults>& results() const { return results_; }
  /// Every tensor that has a name. It runs the model again.
  NamedTensors layers(const Sample& sample) const;

 private:
  Runner runner(bool fuse) const;

  Model model_;
  Stage stage_;
  bool emulated_;
  std::vector<StageResults> results_;
};

/// Adds one sample's results to `agreement`. With `heads_alone`, outputs are left out if there are
/// heads.
void compare_results(const StageResults& found, const StageResults& expected, const Model& model,
                     bool heads_alone, Agreement& agreement);
/// The same for all samples.
void compare_stages(const StageRun& run, const StageRun& above, bool heads_alone,
                    Agreement& agreement);

/// Of the worst head, or without heads the worst output, taking the values as they are.
double worst_snr_db(const StageRun& run, const StageRun& above);

}  // namespace edgewise
