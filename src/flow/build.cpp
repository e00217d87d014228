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
  constexpr double least_db = 10;

  if (summary.int8_mac_share == 0) {
    reporter.warn(code::nothing_quantized, "the model has no layer that can run in int8",
                  "it stays in float, so `compile` alone would do");
  } else if (summary.snr_db.value_or(least_db) < least_db) {
    reporter.warn(code::quantization_loss,
                  cat("the int8 model is far from the float one: ", fixed_text(*summary.snr_db, 1),
                      " dB signal to noise"),
                  "check the preprocessing, and compare `eval` of both before you use it");
  }
}

/// Adds the optimized and quantized stages. Gives the indices of the samples that could be read.
std::vector<size_t> calibrate_and_quantize(ModelFile& file, const SampleSet& samples, int threads,
                                           Reporter& reporter) {
  auto& graphs = file.archive().graphs;
  const Graph& optimized = graphs[Stage::optimized] = file.at(Stage::optimized).graph;
  Plan plan = make_plan(optimized);
  std::vector<size_t> used = calibrate(plan, optimized, samples, threads, reporter);
  verify(graphs[Stage::quantized] = apply_plan(optimized, plan));
  constexpr size_t enough_samples = 8;
  if (used.size() * file.description().batch() < enough_samples) {
    reporter.warn(code::few_samples, cat("calibrating on only ", counted(used.size(), "sample")),
                  "give 32 or more, like those that the model will see");
  }
  return used;
}

QuantizationSummary quantize(ModelFile& file, std::optional<SampleSet> samples, int threads,
                             Reporter& reporter) {
  QuantizationSummary summary;
  std::vector<size_t> used;
  if (samples) refuse_opaque(file.at(Stage::parsed), false);
  if (file.adopt_own_scales(reporter)) {
    if (samples) {
      used = for_each_sample(*samples, threads, "reading", reporter,
                             [](size_t, const Sample&, int) {});
    }
  } else if (samples) {
    used = calibrate_and_quantize(file, *samples, threads, reporter);
    summary.samples = used.size();
  } else {
    throw Error(code::usage, "--calib is required, because the model is not quantized yet",
                "give a folder of 32 or more pictures, or a .npy array, like those that the model "
                "will see");
  }
  summary.int8_mac_share = cost_of(file.archive().graphs.at(Stage::quantized)).int8_share();
  if (samples) {
    constexpr size_t samples_to_compare = 4;
    used.resize(std::min(used.size(), samples_to_compare));
    samples->select(used);
    const Agreement with_source(file, *samples, threads);
    if (summary.samples > 0) check_rewrites(with_source.snr_db(Stage::optimized), reporter);
    summary.snr_db = with_source.snr_db(Stage::compiled);
  }
  check_quantization(summary, reporter);
  return summary;
}

/// The steps that `optimize` and `convert` share. Outputs are checked before the long work starts.
struct QuantizedFile {
  ModelFile file;
  std::optional<SampleSet> samples;
  OutputFiles files;
  QuantizationSummary summary;

  QuantizedFile(const BuildOptions& options, std::span<const Path> outputs, Reporter& reporter)
      : file(options.model, reporter, Stage::parsed),
        samples(options.calibration.empty()
                    ? std::nullopt
                    : std::make_optional<SampleSet>(file.at(Stage::parsed), options.calibration,
                                                    reporter)),
        files(samples ? samples->paths(file.paths()) : file.paths()) {
    for (const Path& path : outputs) files.check(path);
    summary = quantize(file, samples, options.threads, reporter);
  }
};

void add_archive(OutputFiles& files, const Path& path, const Archive& archive) {
  files.stream(path, [&](Sink sink) { write_archive(archive, sink); });
}

BuildResult finish(const ModelFile& file, OutputFiles& files,
                   std::optional<QuantizationSummary> summary = {}) {
  return {file.description(),
          summarize_segments(file.at(file.first_stage())),
          summary,
          {},
          files.commit()};
}

}  // namespace

BuildResult parse_model(const BuildOptions& options, Reporter& reporter) {
  ModelFile file(options.model, reporter, Stage::parsed);
  std::vector<OutputError> comparison;
  if (options.compare || !options.compare_samples.empty()) {
    comparison = compare_with_source(file, options.compare_samples, options.threads, reporter);
  }
  OutputFiles files(file.paths());
  add_archive(files, options.output, file.archive());
  BuildResult result = finish(file, files);
  result.comparison = std::move(comparison);
  return result;
}

BuildResult compile_model(const BuildOptions& options, Reporter& reporter) {
  ModelFile file(options.model, reporter);
  file.adopt_own_scales(reporter);
  OutputFiles files(file.paths());
  files.add(options.output, write_compiled_model(file.at(Stage::compiled)));
  return finish(file, files);
}

BuildResult optimize_model(const BuildOptions& options, Reporter& reporter) {
  QuantizedFile work(options, {&options.output, 1}, reporter);
  add_archive(work.files, options.output, work.file.archive());
  return finish(work.file, work.files, work.summary);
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

  add_archive(work.files, paths[0], work.file.archive());
  work.files.add(paths[1], write_compiled_model(work.file.at(Stage::compiled)));
  work.files.add(paths[2], report_page(title, tables, reporter.diagnostics()));
  return finish(work.file, work.files, work.summary);
}

Table describe(std::span<const OutputError> comparison) {
  Table table{"The parsed graph against the file as it is",
              {{"output", "run by", "largest error", "signal to noise"}}};
  for (const auto& [output, reference, max_error, snr_db] : comparison) {
    table.rows.push_back({output, reference == "source" ? "Edgewise (not independent)" : reference,
                          max_error ? cat(*max_error) : "another shape",
                          snr_db ? cat(fixed_text(*snr_db, 1), " dB") : "-"});
  }
  return table;
}

Table describe(const QuantizationSummary& summary) {
  return {"Quantization",
          {{"calibration samples", "multiply-adds in int8", "signal to noise against float"},
           {cat(summary.samples), cat(fixed_text(100 * summary.int8_mac_share, 1), "%"),
            summary.snr_db ? cat(fixed_text(*summary.snr_db, 1), " dB") : "not measured"}}};
}

}  // namespace edgewise
