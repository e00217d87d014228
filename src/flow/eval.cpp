#include "flow/eval.h"

#include "base/per_thread.h"
#include "data/average_precision.h"

namespace edgewise {
namespace {

/// What the metrics need of one picture.
struct Judged {
  std::string input;
  int32_t label = 0;
  std::vector<RankedClass> classes = {};
  std::map<Likeness, Matches> matches = {};

  /// The label's place among the best classes.
  size_t rank(int32_t offset) const {
    const auto found = std::find_if(classes.begin(), classes.end(), [&](const RankedClass& c) {
      return c.class_index - offset == label;
    });
    return found == classes.end() ? SIZE_MAX : found - classes.begin();
  }
};

double percent_within(std::span<const Judged> pictures, size_t ranks, int32_t offset) {
  const auto hits = std::count_if(pictures.begin(), pictures.end(),
                                  [&](const Judged& one) { return one.rank(offset) < ranks; });
  return 100.0 * static_cast<double>(hits) / static_cast<double>(pictures.size());
}

class Evaluator {
 public:
  Evaluator(const Model& model, const EvalOptions& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        description_(model.description),
        samples_(model, std::array{options.data.images.string()}, reporter,
                 Items::alone_if_independent),
        truths_(keep_labelled(samples_, options.data, description_, reporter)),
        offset_(options.label_offset) {
    if (!description_.detector) return;
    likenesses_.push_back(Likeness::boxes);
    if (description_.detector->masks) {
      want(Likeness::masks, "masks",
           [](const LabelledObject& object) { return object.mask || !object.outlines.empty(); });
    }
    if (description_.detector->keypoints) {
      want(Likeness::keypoints, "keypoints",
           [](const LabelledObject& object) { return !object.keypoints.empty(); });
    }
  }

  std::vector<Judged> run(const Runner& runner, std::string_view activity) {
    PerThread<Session> sessions(options_.threads);
    std::vector<Judged> all(samples_.size());
    const auto run_one = [&](size_t index, const Sample& sample, int thread) {
      Session& session = sessions.of(thread, runner, 1);
      session.run(sample.inputs, false);
      all[index] = judge(sample, session.decode(sample.placement, options_.decode), truths_[index]);
    };
    std::vector<Judged> judged;
    for (const size_t index :
         for_each_sample(samples_, options_.threads, activity, reporter_, run_one)) {
      judged.push_back(std::move(all[index]));
    }
    if (!offset_) offset_ = likely_offset(judged);
    return judged;
  }

  Metrics metrics(std::span<const Judged> pictures) const {
    if (!description_.detector) {
      return {{"top1", percent_within(pictures, 1, offset_.value())},
              {"top5", percent_within(pictures, 5, offset_.value())}};
    }
    constexpr std::array prefixes{"", "mask_", "keypoint_"};
    Metrics metrics;
    for (const Likeness likeness : likenesses_) {
      std::vector<Matches> matches;
      matches.reserve(pictures.size());
      for (const Judged& picture : pictures) matches.push_back(picture.matches.at(likeness));
      const std::optional<AveragePrecision> precision = average_precision(std::move(matches));
      if (!precision) break;
      const char* prefix = prefixes[static_cast<size_t>(likeness)];
      metrics.emplace_back(cat(prefix, "map"), precision->map);
      metrics.emplace_back(cat(prefix, "map50"), precision->map50);
    }
    if (metrics.empty()) {
      throw Error(code::invalid_labels, cat("`", labels(), "` has no objects in these pictures"),
                  "give labels that have some");
    }
    return metrics;
  }

  double own_score(const Judged& picture) const {
    if (description_.detector) {
      const auto precision = average_precision({picture.matches.at(Likeness::boxes)});
      return precision.value_or(AveragePrecision()).map;
    }
    const size_t rank = picture.rank(offset_.value());
    return rank < picture.classes.size() ? 100.0 * picture.classes[rank].score : 0;
  }

 private:
  Path labels() const { return options_.data.labels.value_or(options_.data.images); }

  void want(Likeness likeness, std::string_view what, bool (*has_it)(const LabelledObject&)) {
    for (const Truth& truth : truths_) {
      if (std::any_of(truth.objects.begin(), truth.objects.end(), has_it)) {
        return likenesses_.push_back(likeness);
      }
    }
    reporter_.note(code::no_metric, cat("the labels have no ", what, ", so only boxes are scored"));
  }

  Judged judge(const Sample& sample, const Findings& findings, const Truth& truth) const try {
    if (findings.classes) return {sample.name, truth.class_index, *findings.classes};
    require(sample.picture || !truth.relative, "it is not a picture, so its size is unknown");
    const Truth in_pixels = sample.picture ? truth.in_pixels(sample.picture->size()) : truth;
    Judged judged{sample.name};
    for (const Likeness likeness : likenesses_) {
      judged.matches.emplace(likeness, Matches(findings.detections.value(), in_pixels, likeness));
    }
    return judged;
  } catch (const Invalid& cause) {
    throw Error(code::invalid_labels,
                cat("`", labels(), "` does not fit `", sample.name, "`: ", cause.what()),
                "give the pictures that the labels were made for");
  }

  int32_t likely_offset(std::span<const Judged> pictures) const {
    constexpr size_t fewest = 10;
    const double as_given = percent_within(pictures, 1, 0);
    const double shifted = percent_within(pictures, 1, 1);
    if (!may_lack_background(truths_, description_) || pictures.size() < fewest ||
        shifted < 20 + 10 * as_given) {
      return 0;
    }
    reporter_.warn(code::labels_unmatched,
                   cat("adding 1 to each label, as for a model whose first class is background: "
                       "top-1 is then ",
                       fixed_text(shifted, 1), "%, and otherwise ", fixed_text(as_given, 1), "%"),
                   "state it with --label-offset 1, or 0");
    return 1;
  }

  const EvalOptions& options_;
  Reporter& reporter_;
  const Description& description_;
  SampleSet samples_;
  std::vector<Truth> truths_;
  std::optional<int32_t> offset_;
  std::vector<Likeness> likenesses_;
};

void check_has_metric(const Description& description, const EvalOptions& options) {
  if (description.classes() == 0) {
    throw Error(code::no_metric,
                cat("`", options.model.file, "` is neither a classifier nor a recognised detector"),
                "save its outputs with `edgewise run -o DIR`, and score those");
  }
  if (description.detector && options.label_offset) {
    throw Error(code::usage, "--label-offset is for a classifier", "leave it out");
  }
}

EvalResult compare_with_float(const ModelFile& file, const EvalOptions& options,
                              Reporter& reporter) {
  if (file.kind() != FileKind::archive || file.last_stage() < Stage::quantized ||
      options.stage.value_or(Stage::compiled) < Stage::quantized) {
    throw Error(code::stage_missing,
                "--compare needs the float model and the quantized one, as an archive holds them",
                "give the model.ewa that `convert` or `optimize` wrote, and no earlier --stage");
  }
  check_has_metric(file.description(), options);
  const Runner in_float(file, Stage::parsed);
  Evaluator evaluator(in_float.model(), options, reporter);
  const std::vector<Judged> before = evaluator.run(in_float, "evaluating in float");
  const std::vector<Judged> after =
      evaluator.run(Runner(file, options.stage.value_or(Stage::compiled)), "evaluating");
  EvalResult result{after.size(), evaluator.metrics(after), evaluator.metrics(before)};
  for (size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
    PictureLoss loss{after[i].input, evaluator.own_score(after[i]), evaluator.own_score(before[i])};
    if (loss.quantized < loss.in_float) result.worst.push_back(std::move(loss));
  }
  constexpr size_t most_listed = 10;
  std::stable_sort(result.worst.begin(), result.worst.end(),
                   [](const PictureLoss& a, const PictureLoss& b) {
                     return a.quantized - a.in_float < b.quantized - b.in_float;
                   });
  result.worst.resize(std::min(result.worst.size(), most_listed));
  return result;
}

}  // namespace

EvalOptions evaluation_for(const BuildOptions& build) {
  EvalOptions options;
  options.model.file = build.model.file;
  options.data = {build.quantize.images.value(), build.quantize.labels};
  options.threads = build.threads;
  return options;
}

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  const ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  if (options.compare) return compare_with_float(file, options, reporter);
  return evaluate_model(Runner(file, options.stage.value_or(file.last_stage())), options, reporter);
}

EvalResult evaluate_model(const Runner& runner, const EvalOptions& options, Reporter& reporter) {
  check_has_metric(runner.model().description, options);
  Evaluator evaluator(runner.model(), options, reporter);
  const std::vector<Judged> pictures = evaluator.run(runner, "evaluating");
  return {pictures.size(), evaluator.metrics(pictures)};
}

}  // namespace edgewise
