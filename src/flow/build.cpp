#include "flow/build.h"

#include "flow/report.h"
#include "runtime/model_file.h"
#include "targets/manifest.h"

namespace edgewise {
namespace {

void add_archive(OutputFiles& files, const Path& path, const Archive& archive) {
  files.stream(path, [&](Sink sink) { write_archive(archive, sink); });
}

}  // namespace

BuildResult result_of(const Job& job, Reporter& reporter) {
  return {job.file.description(),
          summarize_segments(job.file.placed()),
          job.judge(reporter),
          {},
          {},
          {}};
}

BuildResult parse_model(const BuildOptions& options, Reporter& reporter) {
  Job job(options, Stage::parsed, reporter);
  BuildResult result = result_of(job, reporter);
  if (options.compare || !options.compare_samples.empty()) {
    result.comparison =
        compare_with_source(job.file, options.compare_samples, options.threads, reporter);
  }
  OutputFiles files(job.paths());
  add_archive(files, job.output(), job.file.archive());
  result.files = files.commit();
  return result;
}

BuildResult compile_model(const BuildOptions& options, Reporter& reporter) {
  Job job(options, Stage::compiled, reporter);
  job.file.adopt_own_scales(reporter);
  BuildResult result = result_of(job, reporter);
  OutputFiles files(job.paths());
  files.add(job.output(), write_compiled_model(job.file.at(Stage::compiled)));
  result.files = files.commit();
  return result;
}

BuildResult optimize_model(const BuildOptions& options, Reporter& reporter) {
  Job job(options, Stage::parsed, reporter);
  job.find_samples(reporter);
  job.name_unused(reporter);
  OutputFiles files(job.paths());
  files.check(job.output());
  const QuantizationSummary summary = quantize(job, reporter);
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  if (!summary.for_vendor.empty()) {
    reporter.warn(
        code::bundle_choice,
        "the mixed precision is in this estimate, but not in a bundle that is made from it",
        "use `convert`, which writes both, or give `export` the same precisions");
  }
  add_archive(files, job.output(), job.file.archive());
  result.files = files.commit();
  return result;
}

namespace {

BuildResult convert_to_folder(BuildOptions options, Reporter& reporter) {
  options.writes_report = true;
  Job job(std::move(options), Stage::parsed, reporter);
  job.find_samples(reporter);
  const std::array paths{job.output() / "model.ewa", job.output() / "model.ewm",
                         job.output() / "report.html"};
  OutputFiles files(job.paths());
  for (const Path& path : paths) files.check(path);
  const QuantizationSummary summary = quantize(job, reporter);
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;

  OutputFiles bundle(job.paths());
  if (const Chip* chip = job.target().chip) {
    const Model model =
        chip->takes_our_scales() ? job.file.at(Stage::quantized) : job.file.placed();
    job.write_bundle(model.graph, summary.for_vendor, job.output() / "bundle", bundle, reporter);
  } else {
    job.name_unused(reporter);
    if (std::error_code ignored; exists(job.output() / "bundle" / manifest_name, ignored)) {
      reporter.warn(code::bundle_incomplete,
                    cat("`", job.output() / "bundle", "` is left from an earlier conversion"),
                    "it does not belong to this model; delete it, or add --target");
    }
  }
  add_archive(files, paths[0], job.file.archive());
  files.add(paths[1], write_compiled_model(job.file.at(Stage::compiled)));
  files.add(paths[2], conversion_page(job, summary, result.verdict, reporter));
  result.files = files.commit();
  for (Path& path : bundle.commit()) result.files.push_back(std::move(path));
  return result;
}

}  // namespace

BuildResult convert_model(const BuildOptions& options, Reporter& reporter) try {
  return convert_to_folder(options, reporter);
} catch (const Error& failure) {
  // The report of an earlier conversion stays with its model.
  if (std::error_code ignored;
      !options.output.empty() && !exists(options.output / "model.ewm", ignored)) {
    report_failure(options, failure, options.output / "report.html", reporter);
  }
  throw;
}

}  // namespace edgewise
