#include "pipeline/run_guard.h"

#include "data/sample_checks.h"
#include "data/wrong_scale.h"
#include "pipeline/input_scales.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

/// An image from a pipe can be read only once, and one that is damaged is reported later.
void check_scale(const Runner& runner, const SampleSet& samples, int threads,
                 Reporter& reporter) try {
  const std::optional<Preprocessing>& preprocessing =
      runner.model().description.inputs[0].preprocessing;
  const bool is_small =
      samples.preprocessing_used(0) != nullptr && preprocessing.value().range().high < 16;
  if (is_small || !is_file(samples.path(0))) return;
  check_findings(runner, samples, Use::running, Trust::no, threads, reporter);
} catch (const Error& error) {
  if (error.diagnostics().front().code == "input-range"_code) throw;
}

}  // namespace

void check_findings(const Runner& in_float, const SampleSet& samples, Use use, Trust trust,
                    int threads, Reporter& reporter) {
  const Model& model = in_float.model();
  if (!takes_float_images(model) || model.description.decoders.empty()) return;
  ScaleProbe probe(in_float, samples, threads);
  if (const auto fault = task_of(model.description).scale_fault(probe, use, reporter)) {
    refuse_samples(*fault, trust, reporter);
  }
}

RunGuard::RunGuard(const Runner& runner, const SampleSet& samples, Trust trust, int threads,
                   Reporter& reporter)
    : description_(runner.model().description),
      widest_spans_(description_.inputs.size(), HUGE_VALF) {
  const Graph& graph = runner.model().graph;
  const bool is_quantized = cost_of(graph).integer_macs > 0;
  would_hide_faults_ = is_quantized || !description_.decoders.empty();
  if (trust == Trust::yes || !would_hide_faults_) return;
  if (!is_quantized) check_scale(runner, samples, threads, reporter);
  for (size_t index = 0; index < widest_spans_.size(); ++index) {
    const Port& port = description_.inputs[index];
    if (!port.layout) continue;
    const std::optional<float> span =
        port.preprocessing ? port.preprocessing->range().high - port.preprocessing->range().low
                           : span_held(graph, index);
    if (span) widest_spans_[index] = far_out_of_scale * *span;
  }
}

void RunGuard::check(const Sample& sample, Reporter& reporter) const {
  for (size_t index = sample.image ? 1 : 0; index < sample.inputs.size(); ++index) {
    if (sample.inputs[index].type().dtype != DType::float32) continue;
    const auto values = sample.inputs[index].values<float>();
    const auto holds = [&](const std::string& what) {
      return cat("the input `", description_.inputs[index].name, "` holds ", what, " for `",
                 sample.name, "`");
    };
    // Minus infinity is usual in a mask.
    if (!std::ranges::all_of(values, [](float x) { return x < INFINITY; })) {
      const char* help = "check how the array was made";
      if (would_hide_faults_) throw Error("not-finite"_code, holds("NaN or infinity"), help);
      reporter.warn("not-finite"_code, holds("NaN or infinity"), help);
    }
    if (widest_spans_[index] == HUGE_VALF) continue;
    if (const auto [low, high] = range_of(sample.inputs[index]);
        high - low > widest_spans_[index]) {
      throw Error("input-range"_code,
                  cat(holds(cat("values from ", low, " to ", high)),
                      ", and is meant for a span of ", widest_spans_[index] / far_out_of_scale),
                  "normalize the array as in training; if intended, give --trust-samples");
    }
  }
}

}  // namespace edgewise
