#include "diagnose/doctor/trials.h"

#include <numeric>

#include "base/per_thread.h"

namespace edgewise {
namespace {

constexpr DecodeOptions decoding{
    .score_threshold = 0.05F, .iou_threshold = 0.6F, .max_detections = 100, .masks = false};

Image mirrored(Image image) {
  for (int64_t y = 0; y < image.height; ++y) {
    const auto row = image.rgb.begin() + 3 * y * image.width;
    for (int64_t x = 0; x < image.width / 2; ++x) {
      std::swap_ranges(row + 3 * x, row + 3 * x + 3, row + 3 * (image.width - 1 - x));
    }
  }
  return image;
}

}  // namespace

Trials::Trials(Model model, Stage stage, const TrialSet& set, int threads)
    : set_(set),
      threads_(threads),
      macs_(cost_of(model.graph).macs),
      runner_(std::move(model), stage) {}

size_t Trials::affordable_runs() const {
  const auto [channels, height, width] = model().description.inputs[0].image_size();
  const int64_t work = macs_ + 4000 * height * width;
  const int64_t runs = std::clamp<int64_t>(2'000'000'000'000 / work, 160, 1600);
  return set_.ranked_by == RankedBy::confidence ? runs / 2 : runs;
}

Trials::Outcome Trials::attempt(Session& session, const Image& image, size_t position,
                                const Record& record) const {
  const size_t index = set_.order[position];
  const Preprocessing& preprocessing = record.preprocessing;
  const auto findings_in = [&](const Image& shown) {
    const Sample sample = sample_for(shown, model(), preprocessing);
    session.measure(sample.placement);
    session.run(sample.inputs, false);
    return session.decode(sample.placement, decoding);
  };
  Outcome outcome;
  if (set_.reference) {
    const bool whole = tail_runs(model());
    session.run(sample_for(image, model(), preprocessing).inputs, whole);
    Agreement agreement;
    Reporter unheard;
    compare_dumps(set_.reference->by_sample.at(index), model(), results_of(session, whole),
                  agreement, unheard);
    outcome.snr_db = agreement.snr_db();
    return outcome;
  }
  outcome.findings = findings_in(image);
  if (set_.ranked_by == RankedBy::confidence) {
    outcome.mirrored = findings_in(mirrored(image));
    mirror(outcome.mirrored, image.width);
  } else {
    record.board->add(position, outcome.findings, set_.truths[index].in_pixels(image.size()));
  }
  for (Findings* findings : {&outcome.findings, &outcome.mirrored}) {
    constexpr ImageSize thumbnail{48, 48};  // Thousands are kept.
    for (PixelMap& map : findings->maps) map.values = resampled(map.values, thumbnail);
  }
  return outcome;
}

void Trials::extend(std::span<const Preprocessing> preprocessings, size_t count) {
  count = std::min(count, images());
  std::vector<std::pair<size_t, size_t>> lacking;  // A record, and the first image that it lacks.
  size_t first = count;
  for (const Preprocessing& preprocessing : preprocessings) {
    size_t at = 0;
    while (at < records_.size() && records_[at].preprocessing != preprocessing) ++at;
    if (Reporter unheard; at == records_.size()) {
      records_.push_back({preprocessing, {}, task_.scoreboard(model().description, {}, unheard)});
    }
    std::vector<Outcome>& own = records_[at].outcomes;
    if (own.size() >= count) continue;
    lacking.emplace_back(at, own.size());
    first = std::min(first, own.size());
    own.resize(count);
    records_[at].board->resize(count);
  }
  // With fewer images than threads, the threads share each run instead.
  const int sharing = count - first < static_cast<size_t>(threads_) ? threads_ : 1;
  PerThread<Session> sessions(threads_);
  const auto run_image = [&](int64_t step, int thread) {
    const size_t position = first + step;
    const Image image = set_.image(set_.order[position]);
    for (const auto& [at, from] : lacking) {
      if (position < from) continue;
      records_[at].outcomes[position] =
          attempt(sessions.of(thread, runner_, sharing), image, position, records_[at]);
    }
  };
  ThreadPool(threads_ / sharing).for_each(static_cast<int64_t>(count - first), run_image);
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

const Trials::Record& Trials::record_of(const Preprocessing& preprocessing) const {
  return records_.at(std::ranges::find(records_, preprocessing, &Record::preprocessing) -
                     records_.begin());
}

std::vector<double> Trials::scores(const Preprocessing& preprocessing) const {
  const Record& record = record_of(preprocessing);
  const std::vector<Outcome>& all = record.outcomes;
  std::vector<double> scores(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    const Outcome& own = all[i];
    if (set_.ranked_by == RankedBy::reference) {
      scores[i] = own.snr_db;
    } else if (set_.ranked_by == RankedBy::confidence) {
      const size_t other = i ^ 1U;
      scores[i] = task_.confidence(own.findings, own.mirrored,
                                   other < all.size() ? &all[other].mirrored : nullptr);
    } else {
      scores[i] = record.board->smooth_score(i);
    }
  }
  return scores;
}

double Trials::measure(const Preprocessing& preprocessing, size_t count) const {
  if (set_.ranked_by != RankedBy::labels) {
    const std::vector<double> own = scores(preprocessing);
    return std::accumulate(own.begin(), own.begin() + static_cast<int64_t>(count), 0.0) /
           static_cast<double>(count);
  }
  const Metrics metrics = record_of(preprocessing).board->metrics(count, count);
  return metrics.empty() ? 0 : metrics.front().second;
}

std::string Trials::figure(const Preprocessing& preprocessing, size_t count) const {
  const double value = measure(preprocessing, count);
  if (set_.reference) return cat(fixed_text(value, 1), " dB against the reference");
  if (set_.ranked_by == RankedBy::confidence) return cat("a confidence of ", fixed_text(value, 2));
  return cat(task_.metric, " ", fixed_text(value, 1));
}

bool Trials::is_useless(const Preprocessing& preprocessing) const {
  const double value = measure(preprocessing, record_of(preprocessing).outcomes.size());

  if (set_.ranked_by != RankedBy::labels) {
    return value < (set_.reference ? tolerance::rounding : 0.02);
  }
  return value < 2 + task_.chance(model().description);
}

std::vector<Preprocessing> Trials::preprocessings() const {
  return mapped(records_, &Record::preprocessing);
}

}  // namespace edgewise
