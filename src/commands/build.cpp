#include "commands/build.h"

#include "commands/report.h"
#include "pipeline/bundling.h"
#include "pipeline/sizes.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

void add_archive(OutputFiles& files, const Path& path, ModelFile& file) {
  files.stream(path, [&](Sink sink) { file.write_as_archive(sink); });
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
  OutputFiles files(job.paths());
  files.check(job.output());
  job.warn_of_a_conversion_there(reporter);
  BuildResult result = result_of(job, reporter);
  if (options.compare || !options.compare_samples.empty()) {
    result.comparison =
        compare_with_source(job.file, options.compare_samples, options.threads, reporter);
  }
  add_archive(files, job.output(), job.file);
  result.files = files.commit(reporter);
  return result;
}

BuildResult compile_model(const BuildOptions& options, Reporter& reporter) {
  Job job(options, Stage::compiled, reporter);
  OutputFiles files(job.paths());
  files.check(job.output());
  job.warn_of_a_conversion_there(reporter);
  job.file.adopt_own_scales(reporter);
  BuildResult result = result_of(job, reporter);
  files.add(job.output(), write_compiled_model(job.file.at(Stage::compiled),
                                               smaller_sizes_at(job.file, Stage::compiled)));
  result.files = files.commit(reporter);
  return result;
}

BuildResult optimize_model(const BuildOptions& options, Reporter& reporter) {
  Job job(options, Stage::parsed, reporter);
  job.find_samples(reporter);
  job.name_unused(reporter);
  OutputFiles files(job.paths());
  files.check(job.output());
  job.warn_of_a_conversion_there(reporter);
  const QuantizationSummary summary = quantize(job, reporter);
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  add_archive(files, job.output(), job.file);
  result.files = files.commit(reporter);
  return result;
}

namespace {

std::optional<VendorBuild> build_if_possible(const Job& job, const Path& folder,
                                             Reporter& reporter) {
  const Chip* chip = job.target().chip;
  if (chip == nullptr ||
      !contains(mapped(job.file.placed().graph.segments, &Segment::device), Device::npu)) {
    return std::nullopt;
  }
  const Toolchain& toolchain = *chip->toolchain;
  const std::optional<Environment> environment = find_environment(toolchain);
  if (!environment) {
    reporter.note(
        "toolchain-missing"_code,
        cat("the bundle is not built, because the toolchain ", toolchain.name, " is not installed"),
        cat("run ", how_to_install(toolchain), ", and then `edgewise build ", folder, "`"));
    return std::nullopt;
  }
  ModelOptions options;
  options.file = folder;
  options.plugins = job.options.model.plugins;
  return build_with(*environment, BundleFile(options, reporter), {.threads = job.options.threads},
                    reporter);
}

BuildResult convert_to_folder(BuildOptions options, Reporter& reporter) {
  options.writes_report = true;
  Job job(std::move(options), Stage::parsed, reporter);
  job.find_samples(reporter);
  const std::array paths{job.output() / "model.ewa", job.output() / "model.ewm",
                         job.output() / "report.html"};
  const Path bundle = job.output() / "bundle";
  const Chip* chip = job.target().chip;
  check_report_flags(job);
  OutputFiles files(job.paths());
  // What `run` has left here are the results of the model that this one replaces.
  for (const Product product : {Product::conversion, Product::results}) {
    files.claim(job.output(), product);
  }
  if (chip != nullptr || is_folder(bundle)) {
    files.claim(bundle, Product::bundle);
  }
  for (const Path& path : paths) files.check(path);
  const QuantizationSummary summary = quantize(job, reporter);
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;

  EarlierBundle(job.output(), all_chips()).outdate(files);
  if (chip != nullptr) {
    write_bundle(job, true, summary.for_vendor, bundle, files, reporter);
  } else {
    job.name_unused(reporter);
    EarlierBundle(bundle, all_chips()).outdate(files);
  }
  add_archive(files, paths[0], job.file);
  files.add(paths[1], write_compiled_model(job.file.at(Stage::compiled),
                                           smaller_sizes_at(job.file, Stage::compiled)));
  Page page = conversion_page(job, summary, result.verdict, reporter);
  files.add(paths[2], conversion_html(job, page, {}, reporter));
  result.files = files.commit(reporter);
  std::ranges::rotate(result.files, result.files.end() - paths.size());
  result.may_build = chip != nullptr;
  // Only now, so that the bundle stays whatever becomes of the build.
  if (chip != nullptr && job.options.builds) {
    result.build = build_if_possible(job, bundle, reporter);
  }
  if (!result.build) return result;
  OutputFiles report(job.paths());
  report.add(paths[2], conversion_html(job, std::move(page), result.build, reporter));
  report.commit(reporter);
  return result;
}

}  // namespace

BuildResult convert_model(const BuildOptions& options, Reporter& reporter) try {
  return convert_to_folder(options, reporter);
} catch (const Error& failure) {
  // The report of an earlier conversion stays with its model.
  if (!options.output.empty() && !is_there(options.output / "model.ewm")) {
    report_failure(options, failure, options.output / "report.html", reporter);
  }
  throw;
}

}  // namespace edgewise
