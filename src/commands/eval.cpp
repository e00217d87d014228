#include "commands/eval.h"

#include <mutex>

#include "base/per_thread.h"
#include "data/confusion.h"
#include "pipeline/run_guard.h"
#include "tasks/classify/rankings.h"
#include "tasks/detect/labels/average_precision.h"

namespace edgewise {
namespace {

/// What the metrics need of one run, by sample.
struct Judged {
  std::vector<size_t> readable;
  std::vector<Ranking> rankings;
  std::map<Likeness, std::vector<Matches>> matches;
  std::vector<std::string> names;  ///< Only for --compare.
};

class Evaluator {
 public:
  Evaluator(const Model& model, const EvalOptions& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        description_(model.description),
        samples_(samples_to_evaluate(model, options.data.images, options.trust, reporter)),
        truths_(keep_labelled(samples_, options.data, description_, reporter)) {
    if (options.label_offset) check_label_offset(*options.label_offset, truths_, description_);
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

  /// The first run also settles how the labels are numbered.
  Judged run(const Runner& runner, std::string_view activity) {
    const RunGuard guard(runner, samples_, options_.trust, options_.threads, reporter_);
    Judged judged;
    judged.rankings.resize(description_.detector ? 0 : samples_.size());
    for (const Likeness likeness : likenesses_) judged.matches[likeness].resize(samples_.size());
    judged.names.resize(options_.compare ? samples_.size() : 0);
    PerThread<Session> sessions(options_.threads);
    const auto run_one = [&](size_t index, const Sample& sample, int thread) {
      guard.check(sample, reporter_);
      Session& session = sessions.of(thread, runner, 1);
      session.run(sample.inputs, false);
      const Findings findings = session.decode(sample.placement, options_.decode);
      if (options_.compare) judged.names[index] = sample.name;
      if (findings.classes) {
        judged.rankings[index] = Ranking(truths_[index].class_index, *findings.classes);
      } else {
        match(findings.detections.value(), sample, index, judged);
      }
    };
    judged.readable = for_each_sample(samples_, options_.threads, activity, reporter_, run_one);
    if (!offset_) settle_numbering(judged);
    return judged;
  }

  Metrics metrics(const Judged& judged) const {
    if (!description_.detector) {
      const auto percent = [&](size_t ranks) {
        return 100.0 * static_cast<double>(count_within(judged.rankings, ranks, offset_.value())) /
               static_cast<double>(judged.readable.size());
      };
      return {{"top1", percent(1)}, {"top5", percent(5)}};
    }
    constexpr std::array prefixes{"", "mask_", "keypoint_"};
    Metrics metrics;
    for (const auto& [likeness, matches] : judged.matches) {
      const std::optional<AveragePrecision> precision = average_precision(matches);
      if (!precision) continue;
      const char* prefix = prefixes[static_cast<size_t>(likeness)];
      metrics.emplace_back(cat(prefix, "map"), precision->map);
      metrics.emplace_back(cat(prefix, "map50"), precision->map50);
    }
    if (metrics.empty()) {
      throw Error("invalid-labels"_code, cat("`", labels(), "` has no objects in these pictures"),
                  "give labels that have some");
    }
    return metrics;
  }

  double own_score(const Judged& judged, size_t index) const {
    if (!description_.detector) return 100.0 * judged.rankings[index].score(offset_.value());
    const std::span all = judged.matches.at(Likeness::boxes);
    return average_precision(all.subspan(index, 1)).value_or(AveragePrecision()).map;
  }

 private:
  Path labels() const { return options_.data.labels.value_or(options_.data.images); }

  void want(Likeness likeness, std::string_view what, bool (*has_it)(const LabelledObject&)) {
    for (const Truth& truth : truths_) {
      if (std::any_of(truth.objects.begin(), truth.objects.end(), has_it)) {
        return likenesses_.push_back(likeness);
      }
    }
    reporter_.note("no-metric"_code,
                   cat("the labels have no ", what, ", so only boxes are scored"));
  }

  /// An array's boxes are in the input's pixels, and how the picture was placed there is unknown.
  const Truth& truth_for_array(const Truth& truth) const {
    const Port& port = description_.inputs.front();
    require(!truth.size || (port.layout && truth.size == PictureSize{port.picture_size()[2],
                                                                     port.picture_size()[1]}),
            "it is not a picture, so its size is unknown");
    return truth;
  }

  void match(std::span<const Detection> detections, const Sample& sample, size_t index,
             Judged& judged) try {
    const Truth truth = sample.picture ? truths_[index].in_pixels(sample.picture->size())
                                       : truth_for_array(truths_[index]);
    for (auto& [likeness, matches] : judged.matches) {
      matches[index] = Matches(detections, truth, likeness);
    }
    const std::lock_guard lock(mutex_);
    if (!offset_) confusion_.add(detections, truth);
  } catch (const Invalid& cause) {
    throw Error("invalid-labels"_code,
                cat("`", labels(), "` does not fit `", sample.name, "`: ", cause.what()),
                "give the pictures that the labels were made for");
  } catch (const Error& error) {
    throw error.in_file(sample.name);
  }

  void settle_numbering(const Judged& judged) {
    offset_ = options_.label_offset.value_or(0);
    if (!description_.detector) {
      if (!options_.label_offset) {
        offset_ = likely_label_offset(judged.rankings, truths_, description_, reporter_);
      }
      for (const size_t index : judged.readable) {
        confusion_.add(truths_[index].class_index + *offset_, judged.rankings[index].best());
      }
    }
    const Numbering numbering = truths_.front().numbering;
    const auto example = numbering == Numbering::named ? std::nullopt : confusion_.reordering();
    if (!example) return;
    const std::string cause =
        cat("the labels seem to have their classes in another order than the model, which steadily "
            "takes "
            "class ",
            description_.label(example->first), " for ", description_.label(example->second));
    constexpr auto help = "give --class-names the labels' names in the order that training used";
    // The order of numbers is the user's own statement, and any other was our assumption.
    if (numbering == Numbering::assumed) throw Error("labels-unmatched"_code, cause, help);
    reporter_.warn("labels-unmatched"_code, cause, "number them as in training");
  }

  const EvalOptions& options_;
  Reporter& reporter_;
  const Description& description_;
  SampleSet samples_;
  std::vector<Truth> truths_;
  std::vector<Likeness> likenesses_;
  std::optional<int32_t> offset_;  ///< Null until the first run has ended.
  std::mutex mutex_;
  Confusion confusion_;
};

void check_has_metric(const Description& description, const EvalOptions& options) {
  if (description.classes() == 0) {
    throw Error("no-metric"_code,
                cat("`", options.model.file, "` is neither a classifier nor a recognised detector"),
                "save its outputs with `edgewise run -o DIR`, and score those");
  }
  if (description.detector && options.label_offset) {
    throw Error("usage"_code, "--label-offset is for a classifier", "leave it out");
  }
}

EvalResult compare_with_float(const ModelFile& file, const EvalOptions& options,
                              Reporter& reporter) {
  if (file.kind() != FileKind::archive || file.last_stage() < Stage::quantized ||
      options.stage.value_or(Stage::compiled) < Stage::quantized) {
    throw Error("stage-missing"_code,
                "--compare needs the float model and the quantized one, as an archive holds them",
                "give the model.ewa that `convert` or `optimize` wrote, and no earlier --stage");
  }
  check_has_metric(file.description(), options);
  const Runner in_float(file, Stage::parsed);
  Evaluator evaluator(in_float.model(), options, reporter);
  const Judged before = evaluator.run(in_float, "evaluating in float");
  const Judged after =
      evaluator.run(Runner(file, options.stage.value_or(Stage::compiled)), "evaluating");
  EvalResult result{after.readable.size(), evaluator.metrics(after), evaluator.metrics(before)};
  for (const size_t i : after.readable) {
    PictureLoss loss{after.names[i], evaluator.own_score(after, i), evaluator.own_score(before, i)};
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
  options.trust = build.trust;
  options.threads = build.threads;
  return options;
}

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  ModelFile file(options.compare ? options.model : to_run(options.model, options.stage), reporter,
                 options.stage.value_or(Stage::compiled));
  if (options.compare) return compare_with_float(file, options, reporter);
  const Stage stage = options.stage.value_or(file.default_stage());
  return evaluate_model(Runner(file.release(stage), stage), options, reporter);
}

EvalResult evaluate_model(const Runner& runner, const EvalOptions& options, Reporter& reporter) {
  check_has_metric(runner.model().description, options);
  Evaluator evaluator(runner.model(), options, reporter);
  const Judged judged = evaluator.run(runner, "evaluating");
  return {judged.readable.size(), evaluator.metrics(judged)};
}

}  // namespace edgewise
