#include "pipeline/evaluation.h"

#include "base/per_thread.h"
#include "pipeline/run_guard.h"

namespace edgewise {
namespace {

/// What the metrics need of one run, by sample.
struct Judged {
  std::vector<size_t> readable;
  std::unique_ptr<Scoreboard> board;
  std::vector<std::string> names;  ///< Only for --compare.
};

Findings findings_in(const Sample& sample, Session& session, const EvalOptions& options) {
  const DecodeOptions decode = task_of(session.model().description).scoring(options.decode);
  session.run(sample.inputs, false);
  Findings findings = session.decode(sample.placement, decode);
  if (sample.image) session.complete(sample.image->frame(), decode, findings);
  return findings;
}

EvalResult result_of(const Scoreboard& board, size_t samples, Metrics metrics,
                     const Description& model) {
  EvalResult result{samples, std::move(metrics)};
  result.class_overlaps = board.class_overlaps();
  for (int32_t i = 0; i < std::ssize(result.class_overlaps); ++i) {
    result.class_labels.push_back(model.label(i));
  }
  return result;
}

EvalResult against_float(const Runner& runner, const Runner& in_float, const EvalOptions& options,
                         Reporter& reporter) {
  const Description& model = runner.model().description;
  const Task& task = task_of(model);
  SampleSet samples =
      samples_to_evaluate(runner.model(), options.data.images, options.trust, reporter);
  samples.take_least_shapes();
  const std::unique_ptr<Scoreboard> board = task.scoreboard(model, {}, reporter);
  board->is_against_float = true;
  board->resize(samples.size());
  PerThread<Session> ours(options.threads);
  PerThread<Session> theirs(options.threads);
  const auto run_one = [&](size_t index, const Sample& sample, int thread) {
    board->add(index, findings_in(sample, ours.of(thread, runner, 1), options),
               task.as_truth(findings_in(sample, theirs.of(thread, in_float, 1), options)));
  };
  const size_t count =
      for_each_sample(samples, options.threads, "evaluating", reporter, run_one).size();
  Metrics metrics = board->metrics(samples.size(), count);
  if (metrics.front().first != "agreement") {
    metrics.emplace(metrics.begin(), "agreement", metrics.front().second);
  }
  EvalResult result = result_of(*board, count, std::move(metrics), model);
  result.is_against_float = true;
  return result;
}

class Evaluator {
 public:
  Evaluator(const Model& model, const EvalOptions& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        description_(model.description),
        samples_(samples_to_evaluate(model, options.data.images, options.trust, reporter)),
        truths_(read_truths(samples_, options.data, description_, reporter)) {
    if (options.label_offset) {
      task_of(description_).check_label_offset(*options.label_offset, truths_, description_);
    }
  }

  /// The first run also settles how the labels are numbered.
  Judged run(const Runner& runner, std::string_view activity) {
    const RunGuard guard(runner, samples_, options_.trust, options_.threads, reporter_);
    Reporter already_reported;
    Judged judged{{},
                  task_of(description_)
                      .scoreboard(description_, truths_, offset_ ? already_reported : reporter_),
                  {}};
    judged.board->resize(samples_.size());
    judged.names.resize(options_.compare ? samples_.size() : 0);
    PerThread<Session> sessions(options_.threads);
    samples_.take_least_shapes();
    const auto run_one = [&](size_t index, const Sample& sample, int thread) {
      guard.check(sample, reporter_);
      const Findings findings = findings_in(sample, sessions.of(thread, runner, 1), options_);

      if (options_.compare) judged.names[index] = sample.name;
      score(findings, sample, index, *judged.board);
    };
    judged.readable = for_each_sample(samples_, options_.threads, activity, reporter_, run_one);
    if (!offset_) settle_numbering(*judged.board);
    judged.board->label_offset = offset_.value();
    return judged;
  }

  Metrics metrics(const Judged& judged) const {
    Metrics metrics = judged.board->metrics(samples_.size(), judged.readable.size());
    if (metrics.empty()) {
      throw Error("invalid-labels"_code, cat("`", labels(), "` has no objects in these images"),
                  "give labels that have some");
    }
    return metrics;
  }

 private:
  Path labels() const { return options_.data.labels.value_or(options_.data.images); }

  /// An array's boxes are in the input's pixels, and how the image was placed there is unknown.
  const Truth& truth_for_array(const Truth& truth) const {
    const Port& port = description_.inputs.front();
    require(!truth.size || (port.layout &&
                            truth.size == ImageSize{port.image_size()[2], port.image_size()[1]}),
            "it is not an image, so its size is unknown");
    return truth;
  }

  void score(const Findings& findings, const Sample& sample, size_t index, Scoreboard& board) const
      try {
    const Truth truth = sample.image ? truths_[index].in_pixels(sample.image->size())
                                     : truth_for_array(truths_[index]);
    board.add(index, findings, truth);
  } catch (const Invalid& cause) {
    throw Error("invalid-labels"_code,
                cat("`", labels(), "` does not fit `", sample.name, "`: ", cause.what()),
                "give the images that the labels were made for");
  } catch (const Error& error) {
    throw error.in_file(sample.name);
  }

  void settle_numbering(Scoreboard& board) {
    offset_ = board.label_offset =
        options_.label_offset ? *options_.label_offset : board.likely_offset(truths_, reporter_);
    const Numbering numbering = truths_.front().numbering;
    const auto example =
        numbering == Numbering::named ? std::nullopt : board.confusion().reordering();
    if (!example) return;
    const std::string cause =
        cat("the labels seem to have their classes in another order than the model, which "
            "consistently takes class ",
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

  std::optional<int32_t> offset_;  ///< Null until the first run has ended.
};

void check_has_metric(const Description& description, const EvalOptions& options) {
  if (task_of(description).metric.empty()) {
    throw Error("no-metric"_code,
                cat("no decoder is known for the outputs of `", options.model.file, "`"),
                "name its --task or --decoder, or save its outputs with `edgewise run -o DIR` and "
                "score those");
  }
}

}  // namespace

bool lacks_labels(const EvalOptions& options, const Description& model) {
  return !options.data.labels && !model.decoders.empty() && !task_of(model).finds_own_labels;
}

EvalOptions evaluation_for(const BuildOptions& build) {
  EvalOptions options;
  options.model.file = build.model.file;
  options.data = {build.quantize.images.value(), build.quantize.labels};
  options.trust = build.trust;
  options.threads = build.threads;
  return options;
}

EvalResult evaluate(const Runner& runner, const EvalOptions& options, Reporter& reporter) {
  check_has_metric(runner.model().description, options);
  Evaluator evaluator(runner.model(), options, reporter);
  const Judged judged = evaluator.run(runner, "evaluating");
  return result_of(*judged.board, judged.readable.size(), evaluator.metrics(judged),
                   runner.model().description);
}

EvalResult evaluate(const Runner& runner, const Runner& in_float, const EvalOptions& options,
                    Reporter& reporter) {
  check_has_metric(runner.model().description, options);
  if (lacks_labels(options, runner.model().description)) {
    return against_float(runner, in_float, options, reporter);
  }
  Evaluator evaluator(in_float.model(), options, reporter);
  const Judged before = evaluator.run(in_float, "evaluating in float");
  const Judged after = evaluator.run(runner, "evaluating");
  EvalResult result = result_of(*after.board, after.readable.size(), evaluator.metrics(after),
                                runner.model().description);
  result.in_float = evaluator.metrics(before);
  if (!options.compare) return result;
  for (const size_t i : after.readable) {
    ImageLoss loss{after.names[i], after.board->own_score(i), before.board->own_score(i)};
    if (loss.quantized < loss.in_float) result.worst.push_back(std::move(loss));
  }
  constexpr size_t most_listed = 10;
  std::stable_sort(result.worst.begin(), result.worst.end(),
                   [](const ImageLoss& a, const ImageLoss& b) {
                     return a.quantized - a.in_float < b.quantized - b.in_float;
                   });
  result.worst.resize(std::min(result.worst.size(), most_listed));
  return result;
}

}  // namespace edgewise
