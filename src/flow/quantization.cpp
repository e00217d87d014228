#include "flow/quantization.h"

#include "data/sample_checks.h"
#include "flow/agreement.h"
#include "flow/eval.h"
#include "quantize/kept_scales.h"
#include "quantize/wishes.h"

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

void check_quantization(const Graph& graph, const QuantizationSummary& summary,
                        Reporter& reporter) {
  constexpr double least_db = 10;
  if (cost_of(graph).integer_macs == 0) {
    reporter.warn(code::nothing_quantized, "the model has no layer that can run in int8",
                  "it stays in float, so `compile` alone would do");
  }
  if (summary.snr_db.value_or(least_db) < least_db) {
    reporter.warn(code::quantization_loss,
                  cat("the int8 model is far from the float one: ", fixed_text(*summary.snr_db, 1),
                      " dB signal to noise",
                      summary.estimate_for ? ", as an estimate for " + *summary.estimate_for : ""),
                  "check the preprocessing, and find the layers at fault with `edgewise analyze`");
  }
}

/// Without the flags.
QuantizeOptions options_for(const Job& job, const Graph& graph, Reporter& reporter) {
  QuantizeOptions options;
  options.threads = job.options.threads;
  if (const Chip* chip = job.target().chip) {
    options.scheme = chip->scheme;
    options.skipped = {Technique::fusion, Technique::pair_safe};
    // A vendor's compiler would not follow, and the estimate would be too kind.
    if (!job.options.quantize.max_loss) options.skipped.push_back(Technique::promotion);
  }
  for (const auto& config : job.configs) config->steer(options, graph, reporter);
  return options;
}

std::vector<Wish> beyond_configs(const Job& job, const Graph& graph, std::span<const Raised> raised,
                                 Reporter& reporter) {
  Reporter unheard;  // A config goes to the vendor as it is, whatever our quantizer makes of it.
  QuantizeOptions options = options_for(job, graph, unheard);
  Plan usual = make_plan(graph, options.scheme);
  grant_wishes(usual, graph, options, unheard);
  options.wishes.clear();
  job.options.quantize.apply(options);
  for (const Raised& one : raised) options.wishes.push_back({one.name, one.precision});
  Plan changed = usual;
  grant_wishes(changed, graph, options, reporter);
  return differences_by_node(usual, changed, graph);
}

/// Measures the float model at once, so that bad labels are found before the long work.
std::optional<LossLimit> limit_for(const Job& job, const Model& model, Reporter& reporter) {
  const QuantizeFlags& flags = job.options.quantize;
  if (!flags.max_loss) return std::nullopt;
  const EvalOptions options = evaluation_for(job.options);
  const auto accuracy = [options, &model](const Graph& graph, Reporter& to) {
    const Runner runner({model.description, graph}, Stage::optimized);
    return evaluate_model(runner, options, to).metrics.front().second;
  };
  return LossLimit{*flags.max_loss,
                   [accuracy, in_float = accuracy(model.graph, reporter)](const Graph& graph) {
                     Reporter already_reported;
                     return in_float - accuracy(graph, already_reported);
                   }};
}

QuantizationSummary calibrate_and_quantize(Job& job, Sums sums, Reporter& reporter) {
  const Model model = job.file.at(Stage::optimized);
  QuantizeOptions options = options_for(job, model.graph, reporter);
  job.options.quantize.apply(options);
  if (sums == Sums::rounded) options.skipped.push_back(Technique::fusion);
  const std::optional<LossLimit> limit = limit_for(job, model, reporter);
  Quantized result = quantize_model(model, *job.samples, options, limit, reporter);
  auto& graphs = job.file.archive().graphs;
  graphs[Stage::optimized] = std::move(result.real);
  verify(graphs[Stage::quantized] = std::move(result.graph));
  if (limit && *result.loss > limit->most) {
    reporter.warn(code::loss_not_met,
                  cat("the least loss that was found is ", fixed_text(*result.loss, 2),
                      " points, and --max-loss allows ", limit->most),
                  "allow more, give more samples, or see what `edgewise analyze` blames");
  }
  QuantizationSummary summary;
  if (Reporter already_reported; job.target().chip != nullptr) {
    summary.for_vendor = beyond_configs(job, model.graph, result.raised, already_reported);
  }
  summary.samples = job.samples->size();
  summary.held_out = result.held_out;
  summary.held_out_db = result.held_out_db;
  summary.attempts = std::move(result.attempts);
  summary.raised = std::move(result.raised);
  summary.loss = result.loss;
  return summary;
}

}  // namespace

QuantizationSummary quantize(Job& job, Reporter& reporter, Sums sums) {
  ModelFile& file = job.file;
  const bool came_quantized = has_own_scales(file.archive().graphs.at(Stage::parsed));
  QuantizationSummary summary;
  if (job.samples) refuse_opaque(file.at(Stage::parsed), false);
  job.read_samples(reporter);
  if (file.adopt_own_scales(reporter)) {
    warn_of_unused_flags(job.options.quantize, "the model keeps the scales that it came with",
                         reporter);
  } else if (job.samples) {
    warn_of_few_samples(*job.samples, file.description(), reporter);
    summary = calibrate_and_quantize(job, sums, reporter);
  } else {
    throw Error(code::usage,
                cat("--calib is required, because ",
                    came_quantized
                        ? cat("the compiler for ", job.target().name(), " chooses its own scales")
                        : "scales are chosen anew from the float model"),
                "give a folder of 32 or more pictures, or a .npy array, like those that the model "
                "will see");
  }
  if (const Chip* chip = job.target().chip; chip != nullptr && !chip->takes_our_scales()) {
    summary.estimate_for = chip->name;
  }
  summary.int8_mac_share = cost_of(file.archive().graphs.at(Stage::quantized)).int8_share();
  if (job.samples) {
    const SampleSet few = job.samples->spread(4);
    const Agreement with_source(file, few, job.options.threads);
    if (!came_quantized) check_rewrites(with_source.snr_db(Stage::optimized), reporter);
    summary.snr_db = with_source.snr_db(Stage::compiled);
  }
  check_quantization(file.archive().graphs.at(Stage::quantized), summary, reporter);
  return summary;
}

std::optional<QuantizationSummary> quantize_if_asked(Job& job, Reporter& reporter) {
  QuantizeFlags steering = job.options.quantize;
  steering.images = steering.labels = std::nullopt;
  if (job.file.last_stage() == Stage::quantized && steering == QuantizeFlags() &&
      job.target().chip == nullptr && job.configs.empty()) {
    job.read_samples(reporter);
    return std::nullopt;
  }
  job.file.forget_after(Stage::parsed);
  return quantize(job, reporter);
}

std::vector<Wish> precisions_for_vendor(Job& job, Reporter& reporter) {
  if (job.options.quantize == job.options.quantize.without_precisions()) return {};
  job.file.forget_after(Stage::parsed);
  return beyond_configs(job, job.file.at(Stage::optimized).graph, {}, reporter);
}

void warn_of_unused_flags(const QuantizeFlags& flags, std::string_view why, Reporter& reporter) {
  if (flags == QuantizeFlags()) return;
  reporter.warn(code::usage, cat("the flags for quantization change nothing, because ", why),
                "leave them out");
}

std::vector<Table> describe(const QuantizationSummary& summary) {
  std::vector<Table> tables{
      {summary.estimate_for ? cat("Quantization: an estimate for ", *summary.estimate_for,
                                  ", whose compiler makes its own")
                            : "Quantization",
       {{"calibration samples", "multiply-adds in int8", "signal to noise against float"},
        {cat(summary.samples), cat(fixed_text(100 * summary.int8_mac_share, 1), "%"),
         summary.snr_db ? cat(fixed_text(*summary.snr_db, 1), " dB") : "not measured"}}}};
  if (summary.loss) {
    tables[0].rows[0].emplace_back("points lost on --images");
    tables[0].rows[1].push_back(fixed_text(*summary.loss, 2));
  }
  if (!summary.attempts.empty()) {
    Table& steps = tables.emplace_back(
        Table{summary.held_out > 0
                  ? cat("Steps, judged on ", counted(summary.held_out, "sample"), " held out")
                  : "Steps, judged on the samples themselves",
              {{"step", "gain", "kept"}}});
    for (const auto& [technique, kept, gain_db] : summary.attempts) {
      steps.rows.push_back(
          {cat(technique), cat(fixed_text(gain_db, 1), " dB"), kept ? "yes" : "no"});
    }
  }
  if (!summary.raised.empty()) {
    constexpr size_t most_listed = 10;
    const size_t count = summary.raised.size();
    Table& raised = tables.emplace_back(
        Table{cat("Given more bits: ", count, count > most_listed ? ", the first of them" : ""),
              {{"tensor or layer", "precision"}}});
    for (const Raised& one : std::span(summary.raised).first(std::min(count, most_listed))) {
      raised.rows.push_back({one.name, cat(one.precision)});
    }
  }
  return tables;
}

}  // namespace edgewise
