#include "commands/analyze.h"

#include "pipeline/quantization.h"
#include "quantize/kept_scales.h"
#include "tasks/list.h"

namespace edgewise {

Analysis analyze_model(const AnalyzeOptions& options, Reporter& reporter) {
  Job job(options.build, Stage::quantized, reporter);
  job.find_samples(reporter);
  if (!job.samples) {
    throw Error("usage"_code, "--calib is required, because errors are measured on samples",
                "give a folder of images or an array, like those that the model will see");
  }
  if (has_own_scales(job.file.placed().graph)) {
    throw Error("usage"_code,
                cat("`", job.options.model.file,
                    "` is already quantized, so there is no float model to compare it with"),
                "analyze the float model that it was made from");
  }
  job.name_unused(reporter);
  const Chip* chip = job.target().chip;
  quantize_if_asked(job, reporter);
  const Model real = job.file.at(Stage::optimized);
  const Graph quantized = job.file.at(Stage::quantized).graph;
  const SampleSet samples = job.samples->spread(options.samples);
  const int threads = job.options.threads;
  const Judge judge = judge_of(real);
  // Each costs half a run of the model, so one for every layer would make the time quadratic.
  const size_t most_runs = 6 * static_cast<size_t>(std::max(options.top, AnalyzeOptions().top));

  Analysis analysis{
      samples.size(),
      judge.parts,
      Trial(judge, real.graph, samples, threads).differences(quantized),
      measure_layers(judge, real.graph, quantized, samples, most_runs, threads, reporter),
      {},
      static_cast<size_t>(options.top)};
  analysis.fix = fix_for(analysis.layers, real.graph, chip != nullptr ? chip->scheme : Scheme{},
                         [&](const RoundingSite& site) {
                           return distortion_of(measure_impacts(judge, real.graph, {site}, samples,
                                                                threads, reporter, 1)
                                                    .at(0)
                                                    .results);
                         });
  return analysis;
}

}  // namespace edgewise
