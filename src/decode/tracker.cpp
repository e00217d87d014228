#include "decode/tracker.h"

#include <cmath>
#include <utility>

#include "decode/assignment.h"

namespace edgewise {
namespace {

constexpr float high_score = 0.25F;
constexpr int64_t frames_kept = 30;
constexpr size_t aspect = 2;

std::array<double, 4> measurement_of(const Box& box) {
  const auto [left, top, right, bottom] = box;
  return {(left + right) / 2.0, (top + bottom) / 2.0, (right - left) / (bottom - top),
          bottom - top};
}

/// The variances that one frame adds to a number and to its velocity.
std::array<double, 2> process_noise(size_t number, double height) {
  if (number == aspect) return {1e-4, 1e-10};
  return {std::pow(height / 20, 2), std::pow(height / 160, 2)};
}

}  // namespace

Tracker::Track::Track(const Box& box, int64_t id, int64_t frame)
    : id(id), first_frame(frame), last_frame(frame) {
  const std::array<double, 4> measured = measurement_of(box);
  for (size_t i = 0; i < filters.size(); ++i) {
    const auto [own, velocity] = process_noise(i, measured[3]);
    filters[i] = {
        measured[i], 0, {own * (i == aspect ? 1 : 4), 0, velocity * (i == aspect ? 1 : 100)}};
  }
}

Box Tracker::Track::box() const {
  const auto [x, y, ratio, height] = filters;
  const double width = ratio.value * height.value;
  return {static_cast<float>(x.value - width / 2), static_cast<float>(y.value - height.value / 2),
          static_cast<float>(x.value + width / 2), static_cast<float>(y.value + height.value / 2)};
}

void Tracker::Track::predict() {
  if (state == State::lost) filters[3].velocity = 0;
  const double height = filters[3].value;
  for (size_t i = 0; i < filters.size(); ++i) {
    const auto [own, both, velocity] = filters[i].covariance;
    const std::array<double, 2> noise = process_noise(i, height);
    filters[i].value += filters[i].velocity;
    filters[i].covariance = {own + 2 * both + velocity + noise[0], both + velocity,
                             velocity + noise[1]};
  }
}

void Tracker::Track::correct(const Box& box) {
  const std::array<double, 4> measured = measurement_of(box);
  const double noise = std::pow(filters[3].value / 20, 2);
  for (size_t i = 0; i < filters.size(); ++i) {
    const auto [own, both, velocity] = filters[i].covariance;
    const double spread = own + (i == aspect ? 1e-2 : noise);
    const double surprise = measured[i] - filters[i].value;
    filters[i].value += own / spread * surprise;
    filters[i].velocity += both / spread * surprise;
    filters[i].covariance = {own - own * own / spread, both - own * both / spread,
                             velocity - both * both / spread};
  }
}

std::vector<Tracker::Track*> Tracker::tracks_in(std::initializer_list<State> states) {
  std::vector<Track*> tracks;
  for (Track& track : tracks_) {
    if (contains(states, track.state)) tracks.push_back(&track);
  }
  return tracks;
}

void Tracker::match(std::vector<Track*>& tracks, std::vector<Detection*>& detections, double limit,
                    bool weighs_scores) const {
  std::vector<double> costs;
  costs.reserve(tracks.size() * detections.size());
  for (const Track* track : tracks) {
    const Box expected = track->box();
    for (const Detection* found : detections) {
      costs.push_back(1 - overlap(expected, found->box) * (weighs_scores ? found->score : 1));
    }
  }
  const std::vector<int64_t> pairs =
      assign(costs, std::ssize(tracks), std::ssize(detections), limit);
  for (size_t row = 0; row < pairs.size(); ++row) {
    if (pairs[row] < 0) continue;
    Track& track = *std::exchange(tracks[row], nullptr);
    Detection& found = *std::exchange(detections[pairs[row]], nullptr);
    track.correct(found.box);
    track.state = State::tracked;
    track.last_frame = frame_;
    found.track = track.id;
    found.smooth_box = track.box();
  }
  std::erase(tracks, nullptr);
  std::erase(detections, nullptr);
}

/// Of a live and a lost track in the same place, the older stays.
void Tracker::remove_duplicates() {
  const std::vector<Track*> lost = tracks_in({State::lost});
  for (Track* live : tracks_in({State::tentative, State::tracked})) {
    for (Track* other : lost) {
      if (overlap(live->box(), other->box()) <= 0.85F) continue;
      const auto age = [](const Track* track) { return track->last_frame - track->first_frame; };
      (age(live) > age(other) ? other : live)->state = State::removed;
    }
  }
}

void Tracker::update(std::vector<Detection>& detections) {
  ++frame_;
  std::vector<Detection*> high;
  std::vector<Detection*> low;
  for (Detection& found : detections) {
    found.track.reset();
    const float area = (found.box[2] - found.box[0]) * (found.box[3] - found.box[1]);
    if (!(found.box[3] > found.box[1] && std::isnormal(area) && found.score > least_score)) {
      continue;
    }
    (found.score >= high_score ? high : low).push_back(&found);
  }
  std::vector<Track*> tentative = tracks_in({State::tentative});
  std::vector<Track*> confirmed = tracks_in({State::tracked, State::lost});
  for (Track* track : confirmed) track->predict();
  match(confirmed, high, 0.8, true);
  std::erase_if(confirmed, [](const Track* track) { return track->state == State::lost; });
  match(confirmed, low, 0.5, false);
  for (Track* track : confirmed) track->state = State::lost;
  match(tentative, high, 0.7, true);
  for (Track* track : tentative) track->state = State::removed;

  for (Detection* found : high) {
    Track& track = tracks_.emplace_back(found->box, ++last_id_, frame_);
    if (frame_ > 1) continue;
    track.state = State::tracked;
    found->track = track.id;
    found->smooth_box = found->box;
  }
  for (Track* track : tracks_in({State::lost})) {
    if (frame_ - track->last_frame > frames_kept) track->state = State::removed;
  }
  remove_duplicates();
  std::erase_if(tracks_, [](const Track& track) { return track.state == State::removed; });
  std::erase_if(detections, [&](const Detection& found) {
    return !found.track || std::ranges::count(tracks_, *found.track, &Track::id) == 0;
  });
}

std::vector<Detection> Tracker::tracked(std::span<const float> boxes,
                                        std::span<const float> scores) {
  std::vector<Detection> detections(scores.size());
  for (int32_t index = 0; index < std::ssize(scores); ++index) {
    detections[index] = {index, scores[index]};  // Classes play no part.
    std::ranges::copy(boxes.subspan(size_t{4} * index, 4), detections[index].box.begin());
  }
  update(detections);
  return detections;
}

}  // namespace edgewise
