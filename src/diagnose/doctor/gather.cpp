#include "diagnose/doctor/subject.h"

#include <numeric>
#include <random>
#include "tasks/list.h"

namespace edgewise {
namespace {

/// Labels that the folders imply are welcome, but their absence is no error.
void add_labels(TrialSet& set, const Model& model, const LabelPaths& paths, Reporter& reporter) {
  if (paths.labels && task_of(model.description).metric.empty()) {
    throw Error("no-metric"_code,
                "labels are given, but no decoder is known for the model's outputs",
                "name a detector's head with --decoder, or give --reference instead");
  }
  if (task_of(model.description).metric.empty()) return;
  try {
    set.truths = read_truths(set.samples, paths, model.description, reporter);
    set.ranked_by = RankedBy::labels;
  } catch (const Error& error) {
    if (paths.labels || error.diagnostics().front().code != "labels-unmatched"_code) throw;
    set.ranked_by = RankedBy::confidence;
  }
}

/// The same on every machine, which std::shuffle is not.
std::vector<size_t> shuffled(std::vector<size_t> indices) {
  std::minstd_rand random(indices.size());
  for (size_t left = indices.size(); left > 1; --left) {
    std::swap(indices[left - 1], indices[random() % left]);
  }
  return indices;
}

}  // namespace

TrialSet gather_trial_set(const Model& model, const DoctorOptions& options, Reporter& reporter,
                          size_t most) {
  TrialSet set{samples_to_evaluate(model, options.data.images, Trust::yes, reporter)};
  if (options.label_offset) {
    task_of(model.description).check_label_offset(*options.label_offset, {}, model.description);
  }
  set.label_offset = options.label_offset;
  if (options.data.labels && !options.reference.empty()) {
    throw Error("usage"_code, "preprocessing is ranked by --labels or by --reference, not by both",
                "leave one out");
  }
  if (options.reference.empty()) {
    add_labels(set, model, options.data, reporter);
  } else {
    set.reference.emplace(options.reference, set.samples.stems(), DumpFlags());
    set.ranked_by = RankedBy::reference;
  }
  std::vector<size_t> chosen(set.samples.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  std::erase_if(chosen, [&](size_t index) {
    return set.reference && !set.reference->by_sample.contains(index);
  });
  if (set.reference && chosen.size() == 1 && set.samples.size() > 1) {
    reporter.note("tensor-inferred"_code,
                  cat("assuming that the reference is for `", set.samples.path(chosen[0]), "`"),
                  "give --images the one image, or name a folder or file after each");
  }
  chosen = shuffled(chosen);
  chosen.resize(std::min(chosen.size(), most));

  SampleSet tried = set.samples;
  tried.select(chosen);
  const auto check = [](size_t /*index*/, const Sample& sample, int /*thread*/) {
    if (sample.image) return;
    throw Error(
        "input-mismatch"_code,
        cat("`", sample.name, "` is already preprocessed, so no other preprocessing can be tried"),
        "give images or frames, and such a tensor with --device-input");
  };
  std::vector<Frames> frames;
  for (const size_t at : for_each_sample(tried, options.threads, "reading", reporter, check)) {
    set.order.push_back(chosen[at]);
    constexpr size_t most_frames = 16;
    if (frames.size() == most_frames) continue;
    if (std::optional<Frames> own = tried.frame(at)) frames.push_back(std::move(*own));
  }
  if (!frames.empty()) set.frames = examine_frames(frames);
  return set;
}

}  // namespace edgewise
