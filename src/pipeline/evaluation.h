#pragma once

#include "pipeline/build_options.h"
#include "pipeline/runnable.h"
#include "tasks/list.h"

namespace edgewise {

struct EvalOptions {
  ModelOptions model;
  LabelPaths data;
  std::optional<int32_t> label_offset;  ///< By default what the results plainly say, or 0.
  bool compare = false;
  Trust trust = Trust::no;
  std::optional<Stage> stage;
  std::optional<RunDevice> device;
  DecodeOptions decode;
  int threads = available_threads();
};

/// An image's own score, in percent.
struct ImageLoss {
  std::string input;
  double quantized = 0;
  double in_float = 0;

  static void fields(auto& self, auto&& field) {
    field("input", self.input);
    field("quantized", self.quantized);
    field("float", self.in_float);
  }
};

struct EvalResult {
  size_t samples = 0;
  Metrics metrics;
  // With `compare`.
  Metrics in_float = {};
  std::vector<ImageLoss> worst = {};
  std::optional<RunDevice> device = {};
  std::vector<std::optional<double>> class_overlaps = {};
  std::vector<std::string> class_labels = {};
  bool is_against_float = false;
};

/// Whether the float model's results must stand in for labels.
bool lacks_labels(const EvalOptions& options, const Description& model);

/// On the labelled images of --images and --labels.
EvalOptions evaluation_for(const BuildOptions& build);

/// Of the options' model, only the file's name is used.
EvalResult evaluate(const Runner& runner, const EvalOptions& options, Reporter& reporter);
/// The same beside the float model.
EvalResult evaluate(const Runner& runner, const Runner& in_float, const EvalOptions& options,
                    Reporter& reporter);

}  // namespace edgewise
