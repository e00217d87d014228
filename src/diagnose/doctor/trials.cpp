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
  const auto side = static_cast<float>(width);
  for (Detection& found : findings.detections) {
    found.box = {side - found.box[2], found.box[1], side - found.box[0], found.box[3]};
  }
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

Trials::Outcome Trials::attempt(Session& session, const Picture& picture, size_t position,
                                const Record& record) const {
  const size_t index = set_.order[position];
  const Recipe& recipe = record.recipe;
  const auto findings_in = [&](const Picture& shown) {
    const Sample sample = sample_for(shown, model(), recipe);
    session.run(sample.inputs, false);
    return session.decode(sample.placement, decoding);
  };
  Outcome outcome;
  if (set_.reference) {
    const bool whole = tail_runs(model());
    session.run(sample_for(picture, model(), recipe).inputs, whole);
    Agreement rung;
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
  } else {
    record.board->add(position, outcome.findings, set_.truths[index].in_pixels(picture.size()));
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
    if (Reporter unheard; at == records_.size()) {
      records_.push_back({recipe, {}, task_.scoreboard(model().description, {}, unheard)});
    }
    std::vector<Outcome>& own = records_[at].outcomes;
    if (own.size() >= count) continue;
    lacking.emplace_back(at, own.size());
    first = std::min(first, own.size());
    own.resize(count);
    if (records_[at].board) records_[at].board->resize(count);
  }
  // With fewer pictures than threads, the threads share each run instead.
  const int sharing = count - first < static_cast<size_t>(threads_) ? threads_ : 1;
  PerThread<Session> sessions(threads_);
  const auto run_picture = [&](int64_t step, int thread) {
    const size_t position = first + step;
    const Picture picture = set_.picture(set_.order[position]);
    for (const auto& [at, from] : lacking) {
      if (position < from) continue;
      records_[at].outcomes[position] =
          attempt(sessions.of(thread, runner_, sharing), picture, position, records_[at]);
    }
  };
  ThreadPool(threads_ / sharing).for_each(static_cast<int64_t>(count - first), run_picture);
  settle_label_offset();
}

void Trials::settle_label_offset() {
  if (set_.ranked_by != RankedBy::labels) return;
  int64_t votes = 0;
  for (const Record& record : records_) votes += record.board->votes_for_offset(set_.truths);
  for (const Record& record : records_) {
    record.board->label_offset = set_.label_offset.value_or(votes > 0 ? 1 : 0);
  }
}

const Trials::Record& Trials::record_of(const Recipe& recipe) const {
  return records_.at(std::ranges::find(records_, recipe, &Record::recipe) - records_.begin());
}

std::vector<double> Trials::scores(const Recipe& recipe) const {
  const Record& record = record_of(recipe);
  const std::vector<Outcome>& all = record.outcomes;
  std::vector<double> scores(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Outcome& own = all[i];
    if (set_.ranked_by == RankedBy::reference) {
      scores[i] = own.snr_db;
    } else if (set_.ranked_by == RankedBy::confidence) {
      // A model that is fed nonsense may be sure too, but then of the same for every picture.
      const size_t other = i ^ 1U;
      scores[i] = task_.agreement(own.findings, own.mirrored) -
                  (other < all.size() ? task_.agreement(own.findings, all[other].mirrored) : 0);
    } else {
      scores[i] = record.board->smooth_score(i);
    }
  }
  return scores;
}

double Trials::measure(const Recipe& recipe, size_t count) const {
  if (set_.ranked_by != RankedBy::labels) {
    const std::vector<double> own = scores(recipe);
    return std::accumulate(own.begin(), own.begin() + static_cast<int64_t>(count), 0.0) /
           static_cast<double>(count);
  }
  const Metrics metrics = record_of(recipe).board->metrics(count, count);
  return metrics.empty() ? 0 : metrics.front().second;
}

std::string Trials::figure(const Recipe& recipe, size_t count) const {
  const double value = measure(recipe, count);
  if (set_.reference) return cat(fixed_text(value, 1), " dB against the reference");
  if (set_.ranked_by == RankedBy::confidence) return cat("a confidence of ", fixed_text(value, 2));
  return cat(task_.metric, " ", fixed_text(value, 1));
}

bool Trials::is_useless(const Recipe& recipe) const {
  const double value = measure(recipe, record_of(recipe).outcomes.size());

  if (set_.ranked_by != RankedBy::labels)
    return value < (set_.reference ? tolerance::rounding : 0.02);
  return value < 2 + task_.chance(model().description);
}

std::vector<Recipe> Trials::recipes() const { return mapped(records_, &Record::recipe); }

}  // namespace edgewise
