#include "report/figures.h"

#include "data/noise.h"
#include "diagnose/layer_errors.h"
#include "pipeline/drift.h"
#include "pipeline/evaluation.h"
#include "pipeline/timing.h"
#include "quantize/kept_scales.h"

namespace edgewise {
namespace {

/// So that the page adds little to a conversion's time.
size_t affordable_samples(const Job& job, const Graph& graph) {
  constexpr int64_t large_model = 10'000'000'000;
  return job.options.quantize.effort == Effort::fast || cost_of(graph).macs > large_model ? 1 : 3;
}

void add_layers(const Job& job, const Graph& real, Page& page) {
  const Graph quantized = job.file.at(Stage::quantized).graph;
  for (const auto& [nodes, difference, seen, type] :
       trace_layers(real, quantized, job.samples->spread(1), job.options.threads)) {
    const Quantization& levels = type.quantization.value();
    const auto real_of = [&](int32_t level) {
      return static_cast<float>(level - levels.zero_point) * levels.scale();
    };
    page.layers.push_back({nodes,
                           difference.snr_db(),
                           {seen.low, seen.high},
                           {real_of(0), real_of(top_level(type.dtype))}});
  }
}

void add_times(const Runner& runner, const Sample& sample, int runs, Page& page) {
  for (const LayerTime& layer : profile_layers(*runner.engine(), sample, 1, runs)) {
    if (layer.kernel != "view") page.times.push_back({layer.node, layer.op, layer.median_ms});
  }
  page.timed_on = runner.engine()->kernels().name;
}

void add_images(const Job& job, const Runner& in_float, const Runner& quantized,
                const SampleSet& samples, Page& page) {
  const Description& description = job.file.description();
  Session before(in_float, job.options.threads);
  Session after(quantized, job.options.threads);
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample sample = samples.load(index);
    if (!sample.image) continue;
    const auto findings_of = [&](Session& session) {
      session.run(sample.inputs, false);
      return session.decode(sample.placement, {});
    };
    const Image image = sample.image->pixels();
    page.images.push_back({Path(sample.name).filename(),
                           {image, findings_of(before), description},
                           {image, findings_of(after), description}});
  }
}

LossFacts::Score score_of(const Job& job, const Runner& in_float, const Runner& quantized,
                          Reporter& reporter) {
  const EvalResult result = evaluate(quantized, in_float, evaluation_for(job.options), reporter);
  return {cat(task_of(job.file.description()).metric), result.in_float.front().second,
          result.metrics.front().second, result.samples};
}

}  // namespace

void measure_for_page(const Job& job, Page& page, LossFacts& loss, Reporter& reporter) {
  const Runner compiled(job.file, Stage::compiled);
  const size_t count = affordable_samples(job, compiled.model().graph);
  const auto& epilogue = job.file.description().epilogue;
  if (!has_undefined(compiled.model().graph) && (job.samples || !epilogue)) {
    add_times(compiled, job.samples ? job.samples->load(0) : noise_for(compiled.model()),
              static_cast<int>(count), page);
  }
  if (job.file.kind() == FileKind::compiled || !loss.int8_share) return;
  const Model real = job.file.at(Stage::optimized);
  if (has_own_scales(real.graph)) return;
  if (job.samples && !has_undefined(real.graph)) {
    add_layers(job, real.graph, page);
    if (!loss.drift) {
      loss.drift = DriftMeter(real, *job.samples, held_out_of(*job.samples, Effort::fast),
                              job.options.threads)
                       .of(job.file.at(Stage::quantized).graph);
    }
  }
  const bool shows_images =
      job.options.shows_images && job.samples && !real.description.decoders.empty();
  const bool has_labels =
      job.options.quantize.images && !lacks_labels(evaluation_for(job.options), real.description);
  if (!has_labels && !shows_images) return;
  const Runner in_float(real, Stage::optimized);
  if (has_labels) loss.score = score_of(job, in_float, compiled, reporter);
  if (shows_images) add_images(job, in_float, compiled, job.samples->spread(count), page);
}

}  // namespace edgewise
