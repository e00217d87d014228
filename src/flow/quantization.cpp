#include "flow/quantization.h"

#include <numeric>

#include "flow/agreement.h"
#include "quantize/calibrate.h"
#include "quantize/kept_scales.h"

namespace edgewise {
namespace {

void check_rewrites(double snr_db, Reporter& reporter) {
  constexpr double least_db = 40;
  if (snr_db >= least_db) return;
  reporter.warn(code::rewrite_mismatch,
                cat("the rewritten float model agrees with the source to only ",
                    fixed_text(snr_db, 1), " dB"),
                "compare `run --stage source` with `--stage optimized`, and report it as a bug");
}

void check_quantization(const QuantizationSummary& summary, Reporter& reporter) {
  constexpr double least_db = 10;

  if (summary.int8_mac_share == 0) {
    reporter.warn(code::nothing_quantized, "the model has no layer that can run in int8",
                  "it stays in float, so `compile` alone would do");
  } else if (summary.snr_db.value_or(least_db) < least_db) {
    reporter.warn(code::quantization_loss,
                  cat("the int8 model is far from the float one: ", fixed_text(*summary.snr_db, 1),
                      " dB signal to noise",
                      summary.estimate_for ? ", as an estimate for " + *summary.estimate_for : ""),
                  "check the preprocessing, and compare `eval` of both before you use it");
  }
}

void calibrate_and_quantize(Job& job, Reporter& reporter) {
  auto& graphs = job.file.archive().graphs;
  const Graph& optimized = graphs[Stage::optimized] = job.file.at(Stage::optimized).graph;
  const Chip* chip = job.target().chip;
  Plan plan = make_plan(optimized, chip != nullptr ? chip->scheme : Scheme{});
  job.samples->select(calibrate(plan, optimized, *job.samples, job.options.threads, reporter));
  verify(graphs[Stage::quantized] = apply_plan(optimized, plan));
  constexpr size_t enough_samples = 8;
  if (job.samples->size() * job.file.description().batch() < enough_samples) {
    reporter.warn(code::few_samples,
                  cat("calibrating on only ", counted(job.samples->size(), "sample")),
                  "give 32 or more, like those that the model will see");
  }
}

SampleSet first_few(SampleSet samples) {
  constexpr size_t few = 4;
  std::vector<size_t> indices(std::min(samples.size(), few));
  std::iota(indices.begin(), indices.end(), 0);
  samples.select(indices);
  return samples;
}

}  // namespace

QuantizationSummary quantize(Job& job, Reporter& reporter) {
  ModelFile& file = job.file;
  const bool came_quantized = has_own_scales(file.archive().graphs.at(Stage::parsed));
  QuantizationSummary summary;
  if (job.samples) refuse_opaque(file.at(Stage::parsed), false);
  if (file.adopt_own_scales(reporter)) {
    job.read_samples(reporter);
  } else if (job.samples) {
    calibrate_and_quantize(job, reporter);
    summary.samples = job.samples->size();
  } else {
    throw Error(code::usage,
                cat("--calib is required, because ",
                    came_quantized
                        ? cat("the compiler for ", job.target().name(), " chooses its own scales")
                        : "the model is not quantized yet"),
                "give a folder of 32 or more pictures, or a .npy array, like those that the model "
                "will see");
  }
  if (const Chip* chip = job.target().chip; chip != nullptr && !chip->takes_our_scales()) {
    summary.estimate_for = chip->name;
  }
  summary.int8_mac_share = cost_of(file.archive().graphs.at(Stage::quantized)).int8_share();
  if (job.samples) {
    const SampleSet few = first_few(*job.samples);
    const Agreement with_source(file, few, job.options.threads);
    if (!came_quantized) check_rewrites(with_source.snr_db(Stage::optimized), reporter);
    summary.snr_db = with_source.snr_db(Stage::compiled);
  }
  check_quantization(summary, reporter);
  return summary;
}

Table describe(const QuantizationSummary& summary) {
  return {summary.estimate_for ? cat("Quantization: an estimate for ", *summary.estimate_for,
                                     ", whose compiler makes its own")
                               : "Quantization",
          {{"calibration samples", "multiply-adds in int8", "signal to noise against float"},
           {cat(summary.samples), cat(fixed_text(100 * summary.int8_mac_share, 1), "%"),
            summary.snr_db ? cat(fixed_text(*summary.snr_db, 1), " dB") : "not measured"}}};
}

}  // namespace edgewise
