#include "commands/report.h"

#include "report/build.h"
#include "report/figures.h"
#include "report/privacy.h"
#include "report/segments.h"
#include "report/steps.h"
#include "report/verdict.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

TensorFacts facts_in(SourceFiles& source, const Path& path, const GivenInputs& given) try {
  Reporter already_reported;
  return source.format->import(source, path, given, already_reported).facts;
} catch (const ImportFailure& failure) {
  return failure.facts;
} catch (const Error&) {
  return {};
}

void draw(const Skeleton& skeleton, const TensorFacts& facts, Page& page, Reporter& reporter) {
  constexpr size_t most_boxes = 20'000;
  if (page.drawing.emplace(skeleton, facts).size() <= most_boxes) return;
  reporter.note("report-incomplete"_code,
                cat("the report has no graph, since that has more than ", most_boxes, " nodes"));
  page.drawing.reset();
}

void draw_source(const BuildOptions& options, SourceFiles& source, const GivenInputs& given,
                 bool is_archive, Page& page, Reporter& reporter) {
  draw(source.format->skeleton(source.model), facts_in(source, options.model.file, given), page,
       reporter);
  page.commands = command_parts(options, source, is_archive);
}

void add_verdict(const Verdict& verdict, Page& page) {
  page.fit = fit_of({&verdict, 1});
  page.tables.push_back(compare({&verdict, 1}));
  for (const auto& group : verdict.by_cause()) {
    for (const Violation* one : group) {
      page.violations.push_back(
          {one->severity(), one->code, one->message(), one->nodes, one->help});
    }
  }
}

/// All that needs no samples.
Page page_of_model(Job& job, const std::optional<Verdict>& verdict, Reporter& reporter) {
  ModelFile& file = job.file;
  const Model placed = file.placed();
  Page page;
  page.title = job.options.model.file.filename();
  page.subtitle = summarize(file.description());
  if (job.target().chip == nullptr) page.network_device = "Network";
  page.fit = fit_on_the_cpu(placed);
  if (verdict) add_verdict(*verdict, page);
  page.tables.push_back(describe(summarize_segments(placed)));
  for (Table& table : describe(file.description())) page.tables.push_back(std::move(table));

  if (file.kind() == FileKind::compiled) {
    draw(skeleton_of(placed.graph), {}, page, reporter);
    return page;
  }
  draw_source(job.options, file.archive().source, inputs_of(file.description()),
              file.kind() == FileKind::archive, page, reporter);
  if (page.drawing) page.drawing->add_placement(placed, verdict ? &*verdict : nullptr);
  return page;
}

void add_all_chips(const Job& job, Page& page) {
  std::vector<Verdict> verdicts;
  for (const Chip& chip : all_chips()) {
    verdicts.push_back(job.file.fit_to(target_named(chip.name), job.options.model.device).verdict);
  }
  page.fit = fit_of(verdicts);
  page.tables.insert(page.tables.begin(), compare(verdicts));
}

void add_quantization(const Job& job, const std::optional<QuantizationSummary>& summary, Page& page,
                      Reporter& reporter) {
  LossFacts loss;
  if (const Graph last = job.file.at(job.file.last_stage()).graph;
      cost_of(last).integer_macs > 0 || summary) {
    loss.int8_share = cost_of(last).int8_share();
    if (page.drawing) page.drawing->add_precisions(last);
  }
  if (summary) {
    loss.snr_db = summary->snr_db;
    loss.drift = summary->drift;
    loss.estimate_for = summary->estimate_for;
    for (Table& table : describe(*summary)) page.tables.push_back(std::move(table));
  } else if (job.samples && loss.int8_share && job.file.kind() == FileKind::archive) {
    loss.snr_db = worst_snr_db(job.run_briefly(Stage::compiled), job.run_briefly(Stage::source));
  }
  try {
    measure_for_page(job, page, loss, reporter);
  } catch (const Invalid& cause) {
    reporter.note("report-incomplete"_code, cat("the report lacks some figures: ", cause.what()));
  }
  page.accuracy = accuracy_of(loss, task_of(job.file.description()));
}

void redact(const BuildOptions& options, Page& page) {
  std::vector<std::string> words{options.model.file, options.output};
  for (const auto& [flag, value, takes_a_path] : options.given_flags) {
    words.insert(words.end(), {flag, value.value_or("")});
  }
  const Redactor redacted(
      words, options.shows_images ? Redactor::SampleNames::shown : Redactor::SampleNames::hidden);
  for (Diagnostic& diagnostic : page.diagnostics) redacted.apply(diagnostic);
  for (NextStep& step : page.steps) step.text = redacted(step.text);
  for (std::string& detail : page.fit.details) detail = redacted(detail);
}

std::string finished(const BuildOptions& options, Page& page,
                     std::span<const Diagnostic> more = {}) {
  append(page.diagnostics, more);
  redact(options, page);
  for (const std::vector<Diagnostic>* list : {&page.violations, &page.diagnostics}) {
    for (const Diagnostic& one : *list) {
      if (page.drawing && one.severity != Severity::note) page.drawing->pin(one.nodes);
    }
  }
  return to_html(page);
}

bool blames_the_model(const Diagnostic& error) {
  constexpr std::array codes{"unsupported-opset"_code, "unsupported-operator"_code,
                             "invalid-node"_code,      "invalid-model"_code,
                             "free-axes"_code,         "unknown-node"_code,
                             "ambiguous-node"_code,    "invalid-cut"_code,
                             "cannot-export"_code};
  return contains(codes, error.code);
}

/// With as much as can be had of a model that has failed, and all the files that were read.
Page page_of_wreck(BuildOptions options, std::vector<Path>& inputs, Reporter& reporter) {
  options.model.parse.names = {};
  try {
    Reporter already_reported;
    Job job(options, Stage::parsed, already_reported);
    inputs = job.paths();
    return page_of_model(job, job.judge(already_reported), reporter);
  } catch (const Error&) {
    inputs = {options.model.file};
  }
  Page page;
  page.title = options.model.file.filename();
  SourceFiles source{nullptr, read_file(options.model.file)};
  source.format = model_file_kind(source.model, options.model.file).format;
  try {
    require(source.format != nullptr, "it is not a source model");
    draw_source(options, source, options.model.parse.given_inputs(), false, page, reporter);
  } catch (const Invalid&) {
    // Its errors are then all that can be shown.
  }
  for (const auto& [location, bytes] : source.external) {
    inputs.push_back(options.model.file.parent_path() / location);
  }
  return page;
}

void write_failure(const BuildOptions& options, const Error& failure, const Path& path,
                   Reporter& reporter) try {
  std::vector<Path> inputs;
  Page page = page_of_wreck(options, inputs, reporter);
  page.fit = fit_of_failure(failure.diagnostics());
  page.accuracy = {Tone::plain, "Not measured", {}};
  page.steps = steps_after_failure(options, failure.diagnostics());
  page.diagnostics = failure.diagnostics();
  // A failure may come before a file that a flag names is read.
  for (const auto& [flag, value, takes_a_path] : options.given_flags) {
    if (value) inputs.insert(inputs.end(), {*value, value->substr(value->find('=') + 1)});
  }
  OutputFiles files(inputs);
  files.add(path, finished(options, page, reporter.diagnostics()));
  files.commit(reporter);
  reporter.note("report-written"_code, cat("`", path, "` shows the fault"));
} catch (const Error& second) {
  reporter.note("report-incomplete"_code, cat("no report is written: ", second.what()));
}

ReportResult write_report(const BuildOptions& options, Reporter& reporter) {
  const bool is_compiled = open_compiled_model(options.model.file).has_value();
  Job job(options, is_compiled ? Stage::compiled : Stage::quantized, reporter);
  if (!is_compiled) {
    job.find_samples(reporter);
  } else if (!options.calibration.empty()) {
    throw Error("stage-missing"_code,
                cat("`", options.model.file, "` is compiled, so --calib has nothing to compare"),
                "give the .ewa archive");
  }
  check_report_flags(job);
  job.name_unused(reporter);
  OutputFiles files(job.paths());
  files.check(job.output());
  std::optional<QuantizationSummary> summary;
  if (job.samples) {
    summary = quantize_if_asked(job, reporter);
  } else {
    QuantizeFlags unused = job.options.quantize;
    if (job.file.last_stage() == Stage::quantized) unused.images.reset();
    unused.refuse_as_unused("nothing is quantized without --calib");
    if (!is_compiled && !job.file.is_made_for_device()) job.file.forget_after(Stage::parsed);
    if (!is_compiled) job.file.adopt_own_scales(reporter);
  }
  Page page = page_of_model(job, job.judge(reporter), reporter);
  if (!is_compiled && !job.options.model.device.target) add_all_chips(job, page);
  add_quantization(job, summary, page, reporter);
  page.diagnostics = reporter.diagnostics();
  page.steps = next_steps(job, page, std::nullopt);
  files.add(job.output(), finished(job.options, page));
  return {page.fit.headline, page.accuracy.headline, files.commit(reporter)};
}

}  // namespace

ReportResult report_model(const BuildOptions& options, Reporter& reporter) {
  BuildOptions build = options;
  build.writes_report = true;
  if (build.output.empty()) build.output = "report.html";
  if (is_folder(build.output) || !build.output.has_filename()) {
    build.output /= "report.html";
  }
  try {
    return write_report(build, reporter);
  } catch (const Error& failure) {
    const Diagnostic& first = failure.diagnostics().front();
    if (blames_the_model(first) || first.code == "file-damaged"_code) {
      write_failure(build, failure, build.output, reporter);
    }
    throw;
  }
}

void check_report_flags(const Job& job) {
  if (!job.options.shows_images) return;
  if (!job.samples || job.samples->preprocessing_used(0) == nullptr ||
      job.file.description().decoders.empty()) {
    throw Error("usage"_code, "--with-pictures shows what a detector or classifier finds in images",
                "give some with --calib, or leave it out");
  }
}

Page conversion_page(Job& job, const QuantizationSummary& summary,
                     const std::optional<Verdict>& verdict, Reporter& reporter) {
  Page page = page_of_model(job, verdict, reporter);
  add_quantization(job, summary, page, reporter);
  return page;
}

std::string conversion_html(const Job& job, Page page, const std::optional<VendorBuild>& build,
                            const Reporter& reporter) {
  if (build) add_build(*build, page);
  page.diagnostics = reporter.diagnostics();
  page.steps = next_steps(job, page, job.output());
  return finished(job.options, page);
}

void report_failure(const BuildOptions& options, const Error& failure, const Path& path,
                    Reporter& reporter) {
  if (blames_the_model(failure.diagnostics().front())) {
    write_failure(options, failure, path, reporter);
  }
}

}  // namespace edgewise
