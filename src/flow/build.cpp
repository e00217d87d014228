#include "flow/build.h"

#include "flow/agreement.h"
#include "quantize/calibrate.h"
#include "runtime/model_file.h"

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
  constexpr size_t enough_samples = 8;
  constexpr double least_db = 10;
  if (summary.samples < enough_samples) {
    reporter.warn(code::few_samples,
                  cat("calibrating on only ", counted(summary.samples, "sample")),
                  "give 32 or more, like those that the model will see");
  }
  if (summary.int8_mac_share == 0) {
    reporter.warn(code::nothing_quantized, "the model has no layer that can run in int8",
                  "it stays in float, so `compile` alone would do");
  } else if (summary.snr_db < least_db) {
    reporter.warn(code::quantization_loss,
                  cat("the int8 model is far from the float one: ", fixed_text(summary.snr_db, 1),
                      " dB signal to noise"),
                  "check the preprocessing, and compare `eval` of both before you use it");
  }
}

/// Adds the optimized and quantized stages.
QuantizationSummary quantize(ModelFile& file, SampleSet samples, int threads, Reporter& reporter) {
  auto& graphs = file.archive().graphs;
  const Graph& optimized = graphs[Stage::optimized] = file.at(Stage::optimized).graph;
  Plan plan = make_plan(optimized);
  std::vector<size_t> used = calibrate(plan, optimized, samples, threads, reporter);
  const Graph& quantized = graphs[Stage::quantized] = apply_plan(optimized, plan);
  verify(quantized);

  QuantizationSummary summary{used.size(), cost_of(quantized).int8_share()};
  constexpr size_t samples_to_compare = 4;
  used.resize(std::min(used.size(), samples_to_compare));
  samples.select(used);
  const Agreement with_source(file, samples, threads);
  check_rewrites(with_source.snr_db(Stage::optimized), reporter);
  summary.snr_db = with_source.snr_db(Stage::compiled);
  check_quantization(summary, reporter);
  return summary;
}

/// The steps that `optimize` and `convert` share. Outputs are checked before the long work starts.
struct QuantizedFile {
  ModelFile file;
  SampleSet samples;
  OutputFiles files;
  QuantizationSummary summary;

  QuantizedFile(const BuildOptions& options, std::span<const Path> outputs, Reporter& reporter)
      : file(options.model, reporter, Stage::parsed),
        samples(file.at(Stage::parsed), options.calibration, reporter),
        files(samples.paths(file.paths())) {
    for (const Path& path : outputs) files.check(path);
    summary = quantize(file, samples, options.threads, reporter);
  }
};

BuildResult write_one(const BuildOptions& options, const ModelFile& file, std::string_view bytes) {
  OutputFiles files(file.paths());
  files.add(options.output, bytes);
  return {file.description(), std::nullopt, files.commit()};
}

}  // namespace

BuildResult parse_model(const BuildOptions& options, Reporter& reporter) {
  ModelFile file(options.model, reporter, Stage::parsed);
  return write_one(options, file, write_archive(file.archive()));
}

BuildResult compile_model(const BuildOptions& options, Reporter& reporter) {
  const ModelFile file(options.model, reporter);
  return write_one(options, file, write_compiled_model(file.at(Stage::compiled)));
}

BuildResult optimize_model(const BuildOptions& options, Reporter& reporter) {
  QuantizedFile work(options, {&options.output, 1}, reporter);
  work.files.add(options.output, write_archive(work.file.archive()));
  return {work.file.description(), work.summary, work.files.commit()};
}

BuildResult convert_model(const BuildOptions& options, Reporter& reporter) {
  const std::array paths{options.output / "model.ewa", options.output / "model.ewm",
                         options.output / "report.html"};
  QuantizedFile work(options, paths, reporter);
  const Description& description = work.file.description();
  std::vector<Table> tables = describe(description);
  tables.insert(tables.begin(), describe(work.summary));
  const std::string kind = summarize(description);
  const std::string title = cat(options.model.file.filename(), kind.empty() ? "" : ": ", kind);

  work.files.add(paths[0], write_archive(work.file.archive()));
  work.files.add(paths[1], write_compiled_model(work.file.at(Stage::compiled)));
  work.files.add(paths[2], report_page(title, tables, reporter.diagnostics()));
  return {description, work.summary, work.files.commit()};
}

Table describe(const QuantizationSummary& summary) {
  return {"Quantization",
          {{"calibration samples", "multiply-adds in int8", "signal to noise against float"},
           {cat(summary.samples), cat(fixed_text(100 * summary.int8_mac_share, 1), "%"),
            cat(fixed_text(summary.snr_db, 1), " dB")}}};
}

}  // namespace edgewise
