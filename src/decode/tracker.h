#pragma once

#include "decode/findings.h"

namespace edgewise {

/// ByteTrack, with Ultralytics' settings. docs/video.md gives the steps.
class Tracker {
 public:
  /// It keeps tracks alive with detections that score as little as this.
  static constexpr float least_score = 0.1F;

  /// Lets detections down to `least_score` through, unless a threshold is set.
  static DecodeOptions decoding(DecodeOptions options) {
    options.score_threshold = options.score_threshold.value_or(least_score);
    return options;
  }

  /// Takes the next frame's detections, and keeps those of a confirmed track, with its number.
  void update(std::vector<Detection>& detections);
  /// The same for four numbers a box. Each detection's class is its place among them.
  std::vector<Detection> tracked(std::span<const float> boxes, std::span<const float> scores);

 private:
  /// The Kalman filter falls apart into one for each of a box's four numbers.
  struct Filter {
    double value = 0;
    double velocity = 0;
    std::array<double, 3> covariance{};  ///< Of the value, of both, and of the velocity.
  };
  enum class State { tentative, tracked, lost, removed };
  struct Track {
    Track(const Box& box, int64_t id, int64_t frame);

    Box box() const;
    void predict();
    void correct(const Box& box);

    std::array<Filter, 4> filters;  ///< The centre's x and y, the aspect ratio and the height.
    State state = State::tentative;
    int64_t id;
    int64_t first_frame;
    int64_t last_frame;
  };

  /// Removes from both lists what it has paired.
  void match(std::vector<Track*>& tracks, std::vector<Detection*>& detections, double limit,
             bool weighs_scores) const;
  std::vector<Track*> tracks_in(std::initializer_list<State> states);
  void remove_duplicates();

  std::vector<Track> tracks_;
  int64_t frame_ = 0;
  int64_t last_id_ = 0;
};

}  // namespace edgewise
