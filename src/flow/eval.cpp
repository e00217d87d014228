#include "flow/eval.h"

#include <set>

#include "base/per_thread.h"
#include "data/average_precision.h"

namespace edgewise {
namespace {

/// Narrows `samples` to those with a label, and gives each one's. A label may name its picture by
/// the path from the folder, or by the file name alone.
template <class Label>
std::vector<const Label*> keep_labelled(SampleSet& samples,
                                        const std::map<std::string, Label>& labels,
                                        const EvalOptions& options, Reporter& reporter) {
  std::vector<size_t> kept;
  std::vector<const Label*> found;
  std::set<const Label*> used;
  for (size_t index = 0; index < samples.size(); ++index) {
    const Path& path = samples.path(index);
    auto entry = labels.find(path.lexically_relative(options.images).generic_string());
    if (entry == labels.end()) entry = labels.find(path.filename().string());
    if (entry == labels.end()) continue;
    if (!used.insert(&entry->second).second) {
      throw Error(code::labels_unmatched,
                  cat("the label for `", entry->first, "` fits more than one sample"),
                  cat("name each picture by its path from `", options.images, "`"));
    }
    kept.push_back(index);
    found.push_back(&entry->second);
  }
  if (kept.empty()) {
    throw Error(code::labels_unmatched,
                cat("`", options.labels, "` names none of the pictures in `", options.images, "`"),
                cat("label them by file name, such as `", samples.path(0).filename(), "`"));
  }
  if (kept.size() < samples.size() || kept.size() < labels.size()) {
    reporter.warn(
        code::labels_unmatched,
        cat("leaving out ", counted(samples.size() - kept.size(), "picture"), " with no label and ",
            counted(labels.size() - kept.size(), "label"), " with no picture"),
        "check that --images and --labels belong together");
  }
  samples.select(kept);
  return found;
}

template <class Label>
struct Judged {
  const Label* label;
  Findings findings;
};

template <class Label>
std::vector<Judged<Label>> run_labelled(const Runner& runner,
                                        const std::map<std::string, Label>& labels,
                                        const EvalOptions& options, Reporter& reporter) {
  SampleSet samples(runner.model(), std::array{options.images.string()}, reporter,
                    Items::alone_if_independent);
  const std::vector<const Label*> truth = keep_labelled(samples, labels, options, reporter);
  PerThread<Runner::Session> sessions(options.threads);
  std::vector<Findings> findings(samples.size());
  const auto run = [&](size_t index, const Sample& sample, int thread) {
    Runner::Session& session = sessions.of(thread, runner, 1);
    session.run(sample.inputs, false);
    findings[index] = session.decode(sample, options.decode);
  };
  std::vector<Judged<Label>> judged;
  for (const size_t index :
       for_each_sample(samples, options.threads, "evaluating", reporter, run)) {
    judged.push_back({truth[index], std::move(findings[index])});
  }
  return judged;
}

EvalResult evaluate_classifier(const Runner& runner, const EvalOptions& options,
                               Reporter& reporter) {
  const auto labels = read_class_labels(options.labels, runner.model().description.classes());
  const auto judged = run_labelled(runner, labels, options, reporter);
  const auto percent_within = [&](size_t ranks) {
    const auto hits =
        std::count_if(judged.begin(), judged.end(), [&](const Judged<int32_t>& entry) {
          const auto best = std::span(*entry.findings.classes)
                                .first(std::min(ranks, entry.findings.classes->size()));
          return std::any_of(best.begin(), best.end(),
                             [&](const RankedClass& c) { return c.class_index == *entry.label; });
        });
    return 100.0 * static_cast<double>(hits) / static_cast<double>(judged.size());
  };
  return {judged.size(), {{"top1", percent_within(1)}, {"top5", percent_within(5)}}};
}

EvalResult evaluate_detector(const Runner& runner, const EvalOptions& options, Reporter& reporter) {
  const Description& description = runner.model().description;
  const auto labels = read_coco_labels(options.labels, description, reporter);
  std::vector<ScoredPicture> pictures;
  for (auto& [label, findings] : run_labelled(runner, labels, options, reporter)) {
    pictures.push_back({label, std::move(*findings.detections)});
  }
  const size_t count = pictures.size();
  const std::optional<AveragePrecision> precision =
      average_precision(std::move(pictures), description.classes());
  if (!precision) {
    throw Error(code::invalid_labels,
                cat("`", options.labels, "` has no objects in these pictures"),
                "give labels with `annotations` for them");
  }
  return {count, {{"map", precision->map}, {"map50", precision->map50}}};
}

}  // namespace

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  const ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  return evaluate_model(Runner(file, options.stage.value_or(file.last_stage())), options, reporter);
}

EvalResult evaluate_model(const Runner& runner, const EvalOptions& options, Reporter& reporter) {
  const Description& description = runner.model().description;
  if (description.classes() == 0) {
    throw Error(code::no_metric,
                cat("`", options.model.file, "` is neither a classifier nor a recognised detector"),
                "save its outputs with `edgewise run -o DIR`, and score those");
  }
  return description.detector ? evaluate_detector(runner, options, reporter)
                              : evaluate_classifier(runner, options, reporter);
}

}  // namespace edgewise
