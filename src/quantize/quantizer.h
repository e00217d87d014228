#pragma once

#include <functional>

#include "quantize/judge.h"
#include "quantize/options.h"

namespace edgewise {

/// An optional step that was tried.
struct Attempt {
  Technique technique = Technique::equalization;
  bool kept = false;
  double gain_db = 0;  ///< On the samples that were held out.

  static void fields(auto& self, auto&& field) {
    field("step", self.technique);
    field("kept", self.kept);
    field("gain_db", self.gain_db);
  }
};

/// What the quantizer promoted by itself, as `--precision` would name it.
struct Raised {
  std::string name;
  Precision precision = Precision::int16;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("precision", self.precision);
  }
};

/// A bound on the loss of accuracy, which `of` measures for a quantized graph.
struct LossLimit {
  double most = 0;
  std::function<double(const Graph&)> of;
};

/// How far a quantized graph's results may be from float's, in points of the task's agreement.
struct DriftLimit {
  double noticed = 0;   ///< Beyond it, more bits are worth a little time.
  double damaging = 0;  ///< Beyond it, they are worth any.
  /// Null where the results have no such measure.
  std::function<std::optional<double>(const Graph&)> of = {};
};

struct Quantized {
  Graph real;  ///< The float graph, equalized.
  Graph graph;
  std::vector<Attempt> attempts;
  std::vector<Raised> raised;
  size_t held_out = 0;  ///< 0 if the samples are too few, and judge their own results.
  std::optional<double> held_out_db;  ///< SQNR on those, but for the least effort.
  std::optional<double> loss;         ///< Under a limit.
};

/// The samples that no step is fitted to, or all where they are too few for that.
SampleSet held_out_of(const SampleSet& samples, Effort effort);

/// Quantizes a lowered float model. All the samples must be readable. The result is the same on any
/// CPU and for any number of threads.
Quantized quantize_model(const Model& model, const Judge& judge, const SampleSet& samples,
                         const QuantizeOptions& options, const std::optional<LossLimit>& limit,
                         const DriftLimit& drift, Reporter& reporter);

}  // namespace edgewise
