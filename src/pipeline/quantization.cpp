#include "pipeline/quantization.h"

#include "data/sample_checks.h"
#include "pipeline/drift.h"
#include "pipeline/evaluation.h"
#include "quantize/kept_scales.h"
#include "quantize/requests.h"

namespace edgewise {
namespace {

void check_rewrites(double snr_db, const Description& description, Reporter& reporter) {
  if (snr_db >= tolerance::other_runtime) return;
  const std::string cause = cat("the rewritten float model's SQNR against the source is only ",
                                fixed_text(snr_db, 1), " dB");
  const char* help =
      "compare `run --stage source` with `--stage optimized`, and report it as a bug";
  // Where a model picks or rounds, the last bit of a float can change a whole result.
  if (snr_db < tolerance::rounding && !description.decoders.empty()) {
    throw Error("rewrite-mismatch"_code, cause, help);
  }
  reporter.warn("rewrite-mismatch"_code, cause, help);
}

size_t objects_found(const Job& job, Stage stage, const SampleSet& samples, float least_score) {
  const Runner runner(job.file, stage);
  Session session(runner, job.options.threads);
  size_t count = 0;
  for (size_t index = 0; index < samples.size(); ++index) {
    session.run(samples.load(index).inputs, false);
    const Findings found = session.decode({}, {least_score, {}, {}, 0, false});
    count += task_of(job.file.description()).found_again(found, found).first;
  }
  return count;
}

bool has_lost_all_objects(const Job& job, const SampleSet& samples) {
  constexpr size_t some = 3;
  return job.file.description().heads_suffice() &&
         objects_found(job, Stage::compiled, samples, 0.25F) == 0 &&
         objects_found(job, Stage::optimized, samples, 0.5F) >= some;
}

void check_quantization(const Graph& graph, const QuantizationSummary& summary,
                        Reporter& reporter) {
  if (cost_of(graph).integer_macs == 0) {
    reporter.warn("nothing-quantized"_code, "the model has no layer that can run in int8",
                  "it stays in float, so `compile` alone would do");
  }
  if (summary.snr_db.value_or(tolerance::rounding) < tolerance::rounding) {
    reporter.warn("quantization-loss"_code,
                  cat("the int8 model is far from the float one: ", fixed_text(*summary.snr_db, 1),
                      " dB SQNR", summary.finds_nothing ? ", and it finds nothing" : "",
                      summary.estimate_for ? ", as an estimate for " + *summary.estimate_for : ""),
                  "check the preprocessing, and find the layers at fault with `edgewise analyze`");
  } else if (summary.is_damaged) {
    reporter.warn(
        "quantization-loss"_code,
        cat("the int8 model is far from the float one",
            summary.estimate_for ? ", as an estimate for " + *summary.estimate_for : "", ". ",
            summary.drift_in_words),
        "bound the loss with --max-loss, or find the layers at fault with `edgewise analyze`");
  }
}

/// What a bundle gets by itself, so that the estimate has it too.
std::vector<PrecisionRequest> unasked_precisions(const Job& job, const Graph& graph) {
  const Chip* chip = job.target().chip;
  if (chip == nullptr || chip->vendor->usual_precisions == nullptr ||
      std::ranges::count(job.configs, chip->vendor, &UserConfig::vendor) > 0) {
    return {};
  }
  return chip->vendor->usual_precisions(job.file.description(), graph);
}

/// Without the flags.
QuantizeOptions options_for(const Job& job, const Graph& graph, Reporter& reporter) {
  QuantizeOptions options;
  options.threads = job.options.threads;
  if (const Chip* chip = job.target().chip) {
    options.scheme = chip->scheme;
    options.skipped = {Technique::fusion, Technique::pair_safe};
    // Without a model of its latency, more bits would have an unknown price.
    if (!job.options.quantize.max_loss && chip->scheme.latency == nullptr) {
      options.skipped.push_back(Technique::promotion);
    }
    if (chip->intake == Intake::equalized) options.skipped.push_back(Technique::error_feedback);
  }
  options.requests = unasked_precisions(job, graph);
  for (const auto& config : job.configs) config->steer(options, graph, reporter);
  return options;
}

/// What an archive keeps, and then the flags. Both win over a config.
void add_requests(const Job& job, QuantizeOptions& options) {
  const Choices& kept = job.file.choices();
  if (kept.weight_bits != Choices().weight_bits) options.weight_bits = kept.weight_bits;
  if (kept.activation_bits != Choices().activation_bits) {
    options.activation_bits = kept.activation_bits;
  }
  for (PrecisionRequest request : kept.precisions) {
    request.place = "the archive";
    options.requests.push_back(std::move(request));
  }
  job.options.quantize.apply(options);
}

/// What is promoted unasked is left out, since that is decided anew each time.
void keep_requests(Job& job, const Graph& graph, const QuantizeOptions& options,
                   std::span<const Raised> raised) {
  Choices& choices = job.file.choices();
  choices.weight_bits = options.weight_bits;
  choices.activation_bits = options.activation_bits;
  choices.precisions.clear();
  const auto keep = [&](PrecisionRequest request) {
    std::erase_if(choices.precisions, [&](const PrecisionRequest& earlier) {
      return earlier.name == request.name && earlier.part == request.part &&
             earlier.precision == request.precision;
    });
    choices.precisions.push_back(std::move(request));
  };
  for (const PrecisionRequest& request :
       std::span(options.requests).subspan(unasked_precisions(job, graph).size())) {
    keep(request);
  }
  for (const Raised& one : raised) {
    if (job.options.quantize.max_loss) keep({one.name, one.precision});
  }
}

std::vector<PrecisionRequest> beyond_configs(const Job& job, const Graph& graph,
                                             std::span<const Raised> raised, Reporter& reporter) {
  Reporter unheard;  // A config goes to the vendor as it is, whatever our quantizer makes of it.
  QuantizeOptions options = options_for(job, graph, unheard);
  Plan usual = make_plan(graph, options.scheme);
  grant_requests(usual, graph, options, unheard);
  options.requests.clear();
  add_requests(job, options);
  for (const Raised& one : raised) options.requests.push_back({one.name, one.precision});
  Plan changed = usual;
  grant_requests(changed, graph, options, reporter);
  return differences_by_node(usual, changed, graph);
}

/// Measures the float model at once, so that bad labels are found before the long work.
std::optional<LossLimit> limit_for(const Job& job, const Model& model, Reporter& reporter) {
  const QuantizeFlags& flags = job.options.quantize;
  if (!flags.max_loss) return std::nullopt;
  const EvalOptions options = evaluation_for(job.options);
  if (!flags.labels && !lacks_labels(options, model.description)) {
    throw Error("usage"_code, "for this model, --max-loss, --images and --labels go together",
                "give all three, with images other than those that you report accuracy on");
  }
  const auto accuracy = [options, &model](const Graph& graph, Reporter& to) {
    const Runner runner({model.description, graph}, Stage::optimized);
    if (!options.data.labels) {
      return evaluate(runner, Runner(model, Stage::optimized), options, to).metrics.front().second;
    }
    return evaluate(runner, options, to).metrics.front().second;
  };
  const double in_float = accuracy(model.graph, reporter);
  // Chance alone may score so much.
  const double least = std::max(1.0, task_of(model.description).chance(model.description));
  if (in_float <= least) {
    throw Error("labels-unmatched"_code,
                cat("the float model itself scores only ", fixed_text(in_float, 2),
                    " on these labels, so --max-loss has nothing to protect"),
                "check the labels and the preprocessing, with `edgewise doctor`");
  }
  return LossLimit{*flags.max_loss, [accuracy, in_float](const Graph& graph) {
                     Reporter already_reported;
                     return in_float - accuracy(graph, already_reported);
                   }};
}

QuantizationSummary calibrate_and_quantize(Job& job, Sums sums, Reporter& reporter) {
  const Model model = job.file.at(Stage::optimized);
  QuantizeOptions options = options_for(job, model.graph, reporter);
  add_requests(job, options);
  if (sums == Sums::rounded) options.skipped.push_back(Technique::fusion);
  const std::optional<LossLimit> limit = limit_for(job, model, reporter);
  const Task& task = task_of(model.description);
  const DriftMeter meter(model, *job.samples, held_out_of(*job.samples, options.effort),
                         options.threads);
  DriftLimit drift_limit = task.tolerance;
  drift_limit.of = [&](const Graph& graph) {
    const std::optional<Drift> drift = meter.of(graph);
    return drift ? std::optional(100 - drift->agreement) : std::nullopt;
  };
  Quantized result =
      quantize_model(model, judge_of(model), *job.samples, options, limit, drift_limit, reporter);
  const std::optional<Drift> drift = meter.of(result.graph);
  auto& graphs = job.file.archive().graphs;
  graphs[Stage::optimized] = std::move(result.real);
  verify(graphs[Stage::quantized] = std::move(result.graph));
  if (limit && *result.loss > limit->most) {
    reporter.warn("loss-not-met"_code,
                  cat("the lowest loss found is ", fixed_text(*result.loss, 2),
                      " points, and --max-loss allows ", limit->most),
                  "allow more, give more samples, or run `edgewise analyze`");
  }
  QuantizationSummary summary;
  if (Reporter already_reported; job.target().chip != nullptr) {
    const std::span asked(result.raised.data(), limit ? result.raised.size() : 0);
    summary.for_vendor = beyond_configs(job, model.graph, asked, already_reported);
  }
  keep_requests(job, model.graph, options, result.raised);
  if ((summary.drift = drift)) {
    summary.drift_in_words = sentence_for(*drift, task);
    summary.is_damaged = 100 - drift->agreement > 2 * task.tolerance.damaging;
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
    job.options.quantize.refuse_as_unused("the model keeps the scales that it came with");
  } else if (job.samples) {
    warn_of_few_samples(*job.samples, file.description(), reporter);
    summary = calibrate_and_quantize(job, sums, reporter);
  } else {
    throw Error("usage"_code,
                cat("--calib is required, because ",
                    came_quantized ? cat("the model's own scales do not suit ", job.target().name())
                                   : "scales are chosen anew from the float model"),
                "give a folder of 32 or more images, or a .npy array, like those that the model "
                "will see");
  }
  if (const Chip* chip = job.target().chip; chip != nullptr && chip->intake != Intake::integers) {
    summary.estimate_for = chip->name;
  }
  summary.int8_mac_share = cost_of(file.archive().graphs.at(Stage::quantized)).int8_share();
  if (job.samples) {
    const StageRun source = job.run_briefly(Stage::source);
    if (!came_quantized) {
      check_rewrites(worst_snr_db(job.run_briefly(Stage::optimized), source), file.description(),
                     reporter);
    }
    summary.snr_db = worst_snr_db(job.run_briefly(Stage::compiled), source);
    summary.finds_nothing =
        summary.snr_db < tolerance::rounding && has_lost_all_objects(job, job.samples->spread(4));
  }
  check_quantization(file.archive().graphs.at(Stage::quantized), summary, reporter);
  return summary;
}

std::optional<QuantizationSummary> quantize_if_asked(Job& job, Reporter& reporter) {
  QuantizeFlags steering = job.options.quantize;
  steering.images = steering.labels = std::nullopt;
  if (job.file.last_stage() == Stage::quantized && steering == QuantizeFlags() &&
      job.file.is_made_for_device() && job.configs.empty()) {
    job.read_samples(reporter);
    return std::nullopt;
  }
  job.file.forget_after(Stage::parsed);
  return quantize(job, reporter);
}

std::vector<PrecisionRequest> precisions_for_vendor(Job& job, Reporter& reporter) {
  if (job.options.quantize == job.options.quantize.without_precisions() &&
      !job.file.choices().has_precisions()) {
    return {};
  }
  job.file.forget_after(Stage::parsed);
  return beyond_configs(job, job.file.at(Stage::optimized).graph, {}, reporter);
}

std::vector<Table> describe(const QuantizationSummary& summary) {
  std::vector<Table> tables{
      {summary.estimate_for ? cat("Quantization, as estimated for ", *summary.estimate_for)
                            : "Quantization",
       {{"calibration samples", "MACs in int8", "SQNR against float"},
        {cat(summary.samples), cat(fixed_text(100 * summary.int8_mac_share, 1), "%"),
         summary.snr_db ? cat(fixed_text(*summary.snr_db, 1), " dB") : "not measured"}}}};
  if (summary.loss) {
    tables[0].rows[0].emplace_back("points lost on --images");
    tables[0].rows[1].push_back(fixed_text(*summary.loss, 2));
  }
  if (!summary.attempts.empty()) {
    Table& steps = tables.emplace_back(
        Table{summary.held_out > 0
                  ? cat("PTQ steps, judged on ", counted(summary.held_out, "sample"), " held out")
                  : "PTQ steps, judged on the calibration samples",
              {{"step", "SQNR gain", "kept"}}});
    for (const auto& [technique, kept, gain_db] : summary.attempts) {
      steps.rows.push_back(
          {cat(technique), cat(fixed_text(gain_db, 1), " dB"), kept ? "yes" : "no"});
    }
  }
  if (!summary.raised.empty()) {
    constexpr size_t most_listed = 10;
    const size_t count = summary.raised.size();
    Table& raised = tables.emplace_back(Table{
        cat("Promoted to higher precision: ", count, count > most_listed ? " (first 10)" : ""),
        {{"tensor or layer", "precision"}}});
    for (const Raised& one : std::span(summary.raised).first(std::min(count, most_listed))) {
      raised.rows.push_back({one.name, cat(one.precision)});
    }
  }
  return tables;
}

}  // namespace edgewise
