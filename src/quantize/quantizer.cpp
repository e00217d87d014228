#include "quantize/quantizer.h"

#include <cmath>

#include "quantize/calibrate.h"
#include "quantize/equalize.h"
#include "quantize/filters.h"
#include "quantize/fit_network.h"
#include "quantize/fusion.h"
#include "quantize/promotion.h"
#include "quantize/requests.h"

namespace edgewise {
namespace {

/// What an effort may spend.
struct Budget {
  size_t held_out;
  size_t trial_samples;  ///< To calibrate a graph that is only tried.
  size_t fit_samples;
  double fit_macs;
  int64_t fit_bytes;
  int64_t rows_per_weight;
  size_t impact_samples;
  double goal_db;     ///< Below this, layers are promoted unless the results plainly agree.
  double strictness;  ///< Divides the drift that is noticed.
};

constexpr std::array<Budget, 3> budgets{{{4, 4, 0, 0, 0, 0, 0, 0, 1},
                                         {16, 8, 32, 64e9, int64_t{512} << 20, 4, 4, 18, 1},
                                         {32, 32, 128, 1e12, int64_t{2} << 30, 32, 16, 26, 2.5}}};

/// Every fourth sample is held out, unless they are too few.
std::pair<SampleSet, SampleSet> divided(const SampleSet& samples, size_t most_held) {
  constexpr size_t least = 8;
  std::pair sets{samples, samples};
  if (samples.size() < least) return sets;
  const size_t held = std::min(samples.size() / 4, most_held);
  std::array<std::vector<size_t>, 2> indices;
  for (size_t index = 0; index < samples.size(); ++index) {
    const bool is_held = (index + 1) * held / samples.size() > index * held / samples.size();
    indices[is_held ? 1 : 0].push_back(index);
  }
  sets.first.select(indices[0]);
  sets.second.select(indices[1]);
  return sets;
}

class Quantizer {
 public:
  Quantizer(const Model& model, const Judge& judge, const SampleSet& samples,
            const QuantizeOptions& options, const DriftLimit& drift, Reporter& reporter)
      : options_(options),
        drift_(drift),
        budget_(budgets[static_cast<size_t>(options.effort)]),
        reporter_(reporter),
        samples_(samples),
        sets_(divided(samples, budget_.held_out)),
        judge_(judge) {
    const bool fuses = options.tries(Technique::fusion);
    result_.real = fuses ? with_gains(model.graph, options.scheme) : model.graph;
    result_.held_out = samples.size() - sets_.first.size();
    plan_ = make_plan(result_.real, options.scheme);
    grant_requests(plan_, result_.real, options, reporter);
    if (fuses) fuse_layers(plan_, result_.real);
  }

  Quantized run(const std::optional<LossLimit>& limit) {
    if (plan_.groups.empty()) {
      result_.graph = apply_plan(result_.real, plan_);
      if (limit) result_.loss = limit->of(result_.graph);
    } else {
      quantize(limit);
    }
    result_.real = pruned(std::move(result_.real));
    return std::move(result_);
  }

 private:
  void quantize(const std::optional<LossLimit>& limit) {
    const bool is_fast = options_.effort == Effort::fast;
    equalize();
    calibrate(plan_, result_.real, samples_, options_.ranges, options_.threads, reporter_);
    result_.graph = apply_plan(result_.real, plan_);
    if (!is_fast) fit();
    if (limit) {
      meet(*limit);
    } else if (!is_fast && options_.tries(Technique::promotion)) {
      promote();
    }
    if (!is_fast) result_.held_out_db = decibels(limit ? distortion(result_.graph) : least_);
  }

  double distortion(const Graph& graph) {
    if (!trial_) trial_.emplace(judge_, result_.real, sets_.second, options_.threads);
    return trial_->distortion(graph);
  }

  /// Whether `found` is the least distortion so far.
  bool improves(Technique technique, double found) {
    const bool kept = found < least_;
    result_.attempts.push_back({technique, kept, decibels(found) - decibels(least_)});
    least_ = std::min(least_, found);
    return kept;
  }

  double distortion_when_rounded(const Graph& real) {
    Plan plan = plan_;
    calibrate(plan, real, sets_.first.spread(budget_.trial_samples), options_.ranges,
              options_.threads, reporter_);
    // Error feedback will remove most of a dense layer's own noise, so that must not decide.
    const bool feeds_back = options_.effort != Effort::fast &&
                            options_.tries(Technique::error_feedback) &&
                            options_.scheme.weights_per_channel;
    for (const Node& node : real.nodes) {
      DType& weights = plan.products[node.output].dtype;
      if (feeds_back && weights == DType::int8 && node.as<Conv>() != nullptr &&
          real.shape(node.inputs[1])[1] > 1) {
        weights = DType::float32;
      }
    }
    return distortion(apply_plan(real, plan));
  }

  /// Where a promoted layer runs in float16, its weights must not overflow.
  bool may_overflow(const Graph& graph) const {
    constexpr float largest_float16 = 65504;
    const auto is_too_large = [&](const Node& node) {
      const Tensor* weights = node.as<Conv>() != nullptr ? graph.constant(node.inputs[1]) : nullptr;
      return weights != nullptr && std::ranges::any_of(weights->values<float>(), [&](float weight) {
               return std::abs(weight) > largest_float16;
             });
    };
    return options_.scheme.coverage == Coverage::integer_layers &&
           std::ranges::any_of(graph.nodes, is_too_large);
  }

  void try_factors(Technique technique, const ChannelClasses& classes,
                   const std::vector<Factors>& candidates) {
    if (least_ == HUGE_VAL) least_ = distortion_when_rounded(result_.real);
    std::optional<Graph> best;
    double least = HUGE_VAL;
    for (const Factors& factors : candidates) {
      Graph graph = rescaled(result_.real, classes, factors);
      if (may_overflow(graph)) continue;
      if (const double found = distortion_when_rounded(graph); found < least) {
        least = found;
        best = std::move(graph);
      }
    }
    if (best && improves(technique, least)) result_.real = std::move(*best);
  }

  void equalize() {
    const ChannelClasses classes = find_channel_classes(result_.real);
    const auto has = [&](bool from_norm) { return contains(classes.from_norm, from_norm); };
    if (has(false) && !options_.scheme.weights_per_channel &&
        options_.tries(Technique::cross_layer)) {
      try_factors(Technique::cross_layer, classes, {balance_weights(result_.real, classes)});
    }
    for (const bool of_norms : {false, true}) {
      const Technique technique = of_norms ? Technique::smoothing : Technique::equalization;
      if (!has(of_norms) || !options_.tries(technique)) continue;
      const std::vector<ChannelPeaks> peaks = measure_channels(
          result_.real, classes, sets_.first.spread(2 * budget_.trial_samples), options_.threads);
      std::vector<Factors> candidates;
      for (const double strength : {0.5, 0.25, 0.75}) {
        Factors factors = balance_activations(result_.real, classes, peaks, strength, of_norms);
        if (gains_a_bit(result_.real, classes, peaks, factors)) {
          candidates.push_back(std::move(factors));
        }
        if (options_.effort != Effort::max) break;
      }
      if (!candidates.empty()) try_factors(technique, classes, candidates);
    }
  }

  Graph build(const Plan& plan, const std::optional<FitMethod>& method) {
    Graph graph = apply_plan(result_.real, plan);
    if (!method) return graph;
    const auto macs = static_cast<double>(std::max<int64_t>(cost_of(result_.real).macs, 1));
    const size_t by_time =
        std::max(static_cast<size_t>(budget_.fit_macs / macs), budget_.fit_samples / 2);
    const size_t by_memory = std::max<int64_t>(budget_.fit_bytes / fitting_bytes(result_.real), 1);
    const SampleSet samples =
        sets_.first.spread(std::min({budget_.fit_samples, by_time, by_memory}));
    FitMethod own = *method;
    own.reaches_top_level = plan.scheme.rederives_weight_scales;
    return fit_network(result_.real, std::move(graph), samples, own, options_.threads, reporter_);
  }

  void try_method(Technique technique, const FitMethod& method) {
    Graph graph = build(plan_, method);
    if (!improves(technique, distortion(graph))) return;
    result_.graph = std::move(graph);
    method_ = method;
  }

  /// A model that is hardly distorted can spare more, but never half a decibel.
  std::optional<double> pair_safe_tolerance() const {
    constexpr double unnoticed_share = 0.05;
    constexpr double largest_share = 0.12;
    constexpr double unnoticed_distortion = 1e-4;
    if (!options_.tries(Technique::pair_safe)) return std::nullopt;
    return std::clamp(unnoticed_distortion / least_, unnoticed_share, largest_share);
  }

  /// Some networks amplify a deep layer's attempt to cancel earlier errors, so where the whole
  /// reach fails, a shorter one is tried. Weights that lie on a grid already are best left there.
  void fit() {
    least_ = distortion(result_.graph);
    if (!options_.tries(Technique::bias_correction)) return;
    const bool thorough = options_.effort == Effort::max;
    FitMethod method{true, options_.tries(Technique::refit), pair_safe_tolerance(),
                     budget_.rows_per_weight};
    int64_t on_a_grid = 0;
    for (const Node& node : result_.real.nodes) {
      if (node.as<Conv>() != nullptr) {
        on_a_grid += lies_on_a_grid(*result_.real.constant(node.inputs[1])) ? 1 : -1;
      }
    }
    for (const double reach : on_a_grid > 0 ? std::array{1.0 / 3, 1.0} : std::array{1.0, 1.0 / 3}) {
      if (!options_.tries(Technique::error_feedback) || (method_ && !thorough)) break;
      method.reach = reach;
      try_method(method.refit ? Technique::refit : Technique::error_feedback, method);
    }
    if (!method_) {
      try_method(Technique::bias_correction, {.rows_per_weight = method.rows_per_weight});
    }
  }

  std::vector<Promotion> promotions(bool of_all_weights) {
    std::vector<RoundingSite> sites = rounding_sites(result_.real, result_.graph);
    std::erase_if(sites, [&](const RoundingSite& site) {
      return site.storage.dtype == DType::uint16 ||
             (site.storage.dtype == DType::int8 && !of_all_weights);
    });
    // Each measurement costs half a run of the model on each sample.
    constexpr size_t most_runs = 256;
    constexpr int64_t macs_per_sample = 150'000'000'000;
    const auto runs = static_cast<int64_t>(std::min(sites.size(), most_runs));
    const int64_t macs = std::max<int64_t>(cost_of(result_.real).macs * runs / 2, 1);
    const size_t usual = std::max<size_t>(budget_.impact_samples, 2);
    const size_t count = std::clamp<size_t>(macs_per_sample * usual / macs, usual / 2, 2 * usual);
    return rank_promotions(result_.real, plan_,
                           measure_impacts(judge_, result_.real, sites, sets_.first.spread(count),
                                           options_.threads, reporter_, most_runs));
  }

  void adopt(Graph graph, std::span<const Promotion> taken) {
    result_.graph = std::move(graph);
    result_.raised.clear();
    const Dataflow flow(result_.real);
    for (const Promotion& promotion : taken) {
      const Precision integer = promotion.site.weights ? Precision::int8 : Precision::int16;
      result_.raised.push_back({name_for_flag(result_.real, flow, promotion.site),
                                promotion.to == DType::float32 ? Precision::float32 : integer});
    }
  }

  std::optional<double> drift_of(const Graph& graph) const {
    return drift_.of ? drift_.of(graph) : std::nullopt;
  }

  bool try_promotions(std::span<const Promotion> taken) {
    if (taken.empty()) return false;
    Graph graph = build(promoted(plan_, result_.real, taken), method_);
    if (!improves(Technique::promotion, distortion(graph))) return false;
    adopt(std::move(graph), taken);
    return true;
  }

  /// Drift grows as the root of the distortion does.
  void promote() {
    // A chip's latency is modelled, so there a higher goal cannot cost more than this share.
    const double spare_time = decibels(least_) < budgets[1].goal_db ? 0.1 : 0.08;
    const bool is_timed = plan_.scheme.latency != nullptr;
    const Budget& budget = is_timed ? budgets.back() : budget_;
    std::optional<double> drift = drift_of(result_.graph);
    double excess = std::pow(drift.value_or(0) * budget.strictness / drift_.noticed, 2);
    // A few samples may show only part of the drift that much distortion brings, and 4-bit
    // weights show little on the samples that they were fitted to.
    const bool has_nibbles = contains(mapped(plan_.products, &ProductPlan::dtype), DType::int4);
    if (!drift || excess > 0.1 || has_nibbles) {
      excess = std::max(excess, least_ * std::pow(10, budget.goal_db / 10));
    }
    if (excess <= 1) return;
    const double plain = least_;
    const std::vector<Promotion> ranked = promotions(false);
    if (try_promotions(
            is_timed ? timely(result_.real, plan_, ranked, spare_time, 0.5 / excess)
                     : affordable(ranked, cost_of(result_.graph).int8_share(), 0.5 / excess))) {
      drift = drift_of(result_.graph);
    }
    constexpr int most_rounds = 3;
    double wanted = 1;
    for (int round = 0; round < most_rounds && drift > drift_.damaging; ++round) {
      wanted = std::min(wanted, least_ / plain) * std::pow(drift_.damaging / *drift, 2) * 0.6;
      if (try_promotions(sufficient(ranked, wanted))) drift = drift_of(result_.graph);
    }
  }

  /// Doubles the number of promotions until the loss is within the limit, then bisects.
  void meet(const LossLimit& limit) {
    result_.loss = limit.of(result_.graph);
    if (*result_.loss <= limit.most || !options_.tries(Technique::promotion)) return;
    const std::vector<Promotion> ranked = promotions(true);
    const auto suffices = [&](size_t count) {
      const auto taken = std::span(ranked).first(count);
      Graph graph = build(promoted(plan_, result_.real, taken), method_);
      const double loss = limit.of(graph);
      if (loss <= limit.most || loss < *result_.loss) {
        adopt(std::move(graph), taken);
        result_.loss = loss;
      }
      return loss <= limit.most;
    };
    size_t too_few = 0;
    size_t enough = 0;
    while (enough == too_few && too_few < ranked.size()) {
      enough = std::min(std::max<size_t>(2 * too_few, 2), ranked.size());
      if (!suffices(enough)) too_few = enough;
    }
    while (enough - too_few > 1) {
      const size_t middle = (too_few + enough) / 2;
      (suffices(middle) ? enough : too_few) = middle;
    }
  }

  const QuantizeOptions& options_;
  const DriftLimit& drift_;
  const Budget& budget_;
  Reporter& reporter_;
  const SampleSet& samples_;
  std::pair<SampleSet, SampleSet> sets_;  ///< For the optional steps, and to judge them.
  const Judge& judge_;
  std::optional<Trial> trial_;
  Plan plan_;
  std::optional<FitMethod> method_;
  double least_ = HUGE_VAL;
  Quantized result_;
};

}  // namespace

SampleSet held_out_of(const SampleSet& samples, Effort effort) {
  return divided(samples, budgets[static_cast<size_t>(effort)].held_out).second;
}

Quantized quantize_model(const Model& model, const Judge& judge, const SampleSet& samples,
                         const QuantizeOptions& options, const std::optional<LossLimit>& limit,
                         const DriftLimit& drift, Reporter& reporter) {
  return Quantizer(model, judge, samples, options, drift, reporter).run(limit);
}

}  // namespace edgewise
