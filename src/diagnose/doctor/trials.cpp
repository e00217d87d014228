#include "diagnose/doctor/trials.h"

#include <numeric>

#include "base/per_thread.h"

namespace edgewise {
namespace {

constexpr DecodeOptions decoding{
    .score_threshold = 0.05F, .iou_threshold = 0.6F, .max_detections = 100, .masks = false};

Picture mirrored(Picture picture) {
  for (int64_t y = 0; y < picture.height; ++y) {
    const auto row = picture.rgb.begin() + 3 * y * picture.width;
    for (int64_t x = 0; x < picture.width / 2; ++x) {
      std::swap_ranges(row + 3 * x, row + 3 * x + 3, row + 3 * (picture.width - 1 - x));
    }
  }
  return picture;
}

void mirror(Findings& findings, int64_t width) {
  if (!findings.detections) return;
  const auto side = static_cast<float>(width);
  for (Detection& found : *findings.detections) {
    found.box = {side - found.box[2], found.box[1], side - found.box[0], found.box[3]};
  }
}

bool is_first(const Findings& findings, int32_t label) {
  const std::vector<RankedClass>& classes = findings.classes.value();
  return !classes.empty() && classes[0].class_index == label;
}

}  // namespace

Trials::Trials(Model model, Stage stage, const TrialSet& set, int threads)
    : set_(set),
      threads_(threads),
      macs_(cost_of(model.graph).macs),
      runner_(std::move(model), stage) {}

size_t Trials::affordable_runs() const {
  const auto [channels, height, width] = model().description.inputs[0].picture_size();
  const int64_t work = macs_ + 4000 * height * width;
  const int64_t runs = std::clamp<int64_t>(2'000'000'000'000 / work, 160, 1600);
  return set_.ranked_by == RankedBy::confidence ? runs / 2 : runs;
}

Trials::Outcome Trials::attempt(Session& session, const Picture& picture, size_t index,
                                const Recipe& recipe) const {
  const auto findings_in = [&](const Picture& shown) {
    const Sample sample = sample_for(shown, model(), recipe);
    session.run(sample.inputs, false);
    return session.decode(sample.placement, decoding);
  };
  Outcome outcome;
  if (set_.reference) {
    const bool whole = tail_runs(model());
    session.run(sample_for(picture, model(), recipe).inputs, whole);
    Rung rung;
    Reporter unheard;
    compare_dumps(set_.reference->by_sample.at(index), model(), results_of(session, whole), rung,
                  unheard);
    outcome.snr_db = rung.snr_db();
    return outcome;
  }
  outcome.findings = findings_in(picture);
  if (set_.ranked_by == RankedBy::confidence) {
    outcome.mirrored = findings_in(mirrored(picture));
    mirror(outcome.mirrored, picture.width);
  } else if (outcome.findings.detections) {
    outcome.matches.emplace(*outcome.findings.detections,
                            set_.truths[index].in_pixels(picture.size()), Likeness::boxes);
  }
  return outcome;
}

void Trials::extend(std::span<const Recipe> recipes, size_t count) {
  count = std::min(count, pictures());
  std::vector<std::pair<size_t, size_t>> lacking;  // A record, and the first picture that it lacks.
  size_t first = count;
  for (const Recipe& recipe : recipes) {
    size_t at = 0;
    while (at < records_.size() && records_[at].recipe != recipe) ++at;
    if (at == records_.size()) records_.push_back({recipe, {}});
    std::vector<Outcome>& own = records_[at].outcomes;
    if (own.size() >= count) continue;
    lacking.emplace_back(at, own.size());
    first = std::min(first, own.size());
    own.resize(count);
  }
  // With fewer pictures than threads, the threads share each run instead.
  const int sharing = count - first < static_cast<size_t>(threads_) ? threads_ : 1;
  PerThread<Session> sessions(threads_);
  const auto run_picture = [&](int64_t step, int thread) {
    const size_t position = first + step;
    const size_t index = set_.order[position];
    const Picture picture = set_.picture(index);
    for (const auto& [at, from] : lacking) {
      if (position < from) continue;
      records_[at].outcomes[position] =
          attempt(sessions.of(thread, runner_, sharing), picture, index, records_[at].recipe);
    }
  };
  ThreadPool(threads_ / sharing).for_each(static_cast<int64_t>(count - first), run_picture);
  settle_label_offset();
}

void Trials::settle_label_offset() {
  label_offset_ = set_.label_offset.value_or(0);
  if (set_.label_offset || set_.ranked_by != RankedBy::labels || !model().description.classifier ||
      !may_lack_background(set_.truths, model().description)) {
    return;
  }
  int64_t vote = 0;
  for (const Record& record : records_) {
    for (size_t i = 0; i < record.outcomes.size(); ++i) {
      if (is_first(record.outcomes[i].findings, label(i) + 1)) ++vote;
      if (is_first(record.outcomes[i].findings, label(i))) vote -= 3;
    }
  }
  label_offset_ = vote > 0 ? 1 : 0;
}

int32_t Trials::label(size_t position) const {
  return set_.truths[set_.order[position]].class_index + label_offset_;
}

const std::vector<Trials::Outcome>& Trials::outcomes(const Recipe& recipe) const {
  const auto is_it = [&](const Record& record) { return record.recipe == recipe; };
  return records_.at(std::find_if(records_.begin(), records_.end(), is_it) - records_.begin())
      .outcomes;
}

std::vector<double> Trials::scores(const Recipe& recipe) const {
  const std::vector<Outcome>& all = outcomes(recipe);
  std::vector<double> scores(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Outcome& own = all[i];
    if (set_.ranked_by == RankedBy::reference) {
      scores[i] = own.snr_db;
    } else if (set_.ranked_by == RankedBy::confidence) {
      // A model that is fed nonsense may be sure too, but then of the same for every picture.
      const size_t other = i ^ 1U;
      scores[i] = agreement(own.findings, own.mirrored) -
                  (other < all.size() ? agreement(own.findings, all[other].mirrored) : 0);
    } else {
      scores[i] = own.matches ? detection_score(*own.matches)
                              : class_score(own.findings.classes.value(), label(i));
    }
  }
  return scores;
}

double Trials::measure(const Recipe& recipe, size_t count) const {
  const std::vector<Outcome>& all = outcomes(recipe);
  if (set_.ranked_by != RankedBy::labels) {
    const std::vector<double> own = scores(recipe);
    return std::accumulate(own.begin(), own.begin() + static_cast<int64_t>(count), 0.0) /
           static_cast<double>(count);
  }
  std::vector<Matches> matches;
  double hits = 0;
  for (size_t i = 0; i < count; ++i) {
    if (const std::optional<Matches>& own = all[i].matches) {
      matches.push_back(*own);
    } else if (is_first(all[i].findings, label(i))) {
      ++hits;
    }
  }
  if (matches.empty()) return 100 * hits / static_cast<double>(count);
  return average_precision(matches).value_or(AveragePrecision()).map;
}

std::string Trials::figure(const Recipe& recipe, size_t count) const {
  const double value = measure(recipe, count);
  if (set_.reference) return cat(fixed_text(value, 1), " dB against the reference");
  if (set_.ranked_by == RankedBy::confidence) return cat("a confidence of ", fixed_text(value, 2));
  return cat(model().description.detector ? "mAP " : "top-1 ", fixed_text(value, 1));
}

bool Trials::is_useless(const Recipe& recipe) const {
  const double value = measure(recipe, outcomes(recipe).size());
  const Description& description = model().description;
  if (set_.ranked_by != RankedBy::labels) return value < (set_.reference ? 10 : 0.02);
  return value < 2 + (description.detector ? 0 : 100.0 / description.classes());
}

std::vector<Recipe> Trials::recipes() const {
  std::vector<Recipe> all;
  all.reserve(records_.size());
  for (const Record& record : records_) all.push_back(record.recipe);
  return all;
}

}  // namespace edgewise
