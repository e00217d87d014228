// How far a detector's heads are from the float ones, in the terms that decide average precision.

#include <cmath>

#include "decode/level.h"
#include "tasks/detect/task.h"

namespace edgewise {
namespace {

enum HeadPart { score_part, box_part, first_extra_part };

constexpr float likely = 0.02F;

std::vector<Role> extras_of(const Detector& detector) {
  std::vector<Role> roles{Role::keypoints, Role::angle, Role::mask_coefficients};
  std::erase_if(roles, [&](Role role) { return detector.grids.front().find(role) == nullptr; });
  return roles;
}

/// Each candidate's best score.
std::vector<float> best_scores(const Level& level) {
  std::vector<float> all(level.candidates());
  for (int64_t candidate = 0; candidate < level.candidates(); ++candidate) {
    const float score = level.score(candidate, level.best_class(candidate, -HUGE_VALF).value_or(0));
    all[candidate] = std::fmax(score, 0.0F);
  }
  return all;
}

/// A square root gives the many low scores their say, as average precision does. It flattens below
/// the lowest score that is ever evaluated.
double say_of(double score) {
  constexpr double lowest = 0.001;
  return std::sqrt(score + lowest) - std::sqrt(lowest);
}

/// Edges from the expected box's centre, as shares of its size, which is how overlap counts them.
void compare_boxes(const Box& found, const Box& expected, double weight, Difference& difference) {
  for (int edge = 0; edge < 4; ++edge) {
    const double from = expected[edge % 2];
    const double to = expected[edge % 2 + 2];
    const auto relative = [&](double x) {
      return weight * std::clamp((x - (from + to) / 2) / std::max(to - from, 1.0), -2.0, 2.0);
    };
    difference.add(relative(found[edge]), relative(expected[edge]));
  }
}

struct Candidate {
  float found;
  float expected;
  Box box;  ///< The expected one, so that objects do not depend on what is judged.
};

/// Compares each object's best score, whichever of its candidates has it. In some networks the
/// least noise moves that score to the next cell, which changes no detection.
void compare_objects(std::vector<Candidate> candidates, Difference& difference) {
  constexpr float same_object = 0.65F;
  constexpr size_t most_objects = 300;  // Later ones take no others in, which bounds the time.
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.expected > b.expected; });
  std::vector<Candidate> objects;
  for (const Candidate& candidate : candidates) {
    const auto best = std::span(objects).first(std::min(objects.size(), most_objects));
    const auto object = std::ranges::find_if(best, [&](const Candidate& other) {
      return overlap(candidate.box, other.box) > same_object;
    });
    if (object == best.end()) {
      objects.push_back(candidate);
    } else {
      object->found = std::max(object->found, candidate.found);
    }
  }
  for (const Candidate& object : objects) {
    difference.add(say_of(object.found), say_of(object.expected));
  }
}

/// The heads are channels-last, and of one batch item.
void compare_heads(const Detector& detector, std::span<const Tensor> found,
                   std::span<const Tensor> expected, std::span<Difference> parts) {
  const std::vector<Role> extras = extras_of(detector);
  std::vector<Candidate> candidates;
  for (size_t index = 0; index < detector.grids.size(); ++index) {
    const Level ours(detector, index, views_of(found), Layout::nhwc);
    const Level theirs(detector, index, views_of(expected), Layout::nhwc);
    const std::vector<float> our_scores = best_scores(ours);
    const std::vector<float> their_scores = best_scores(theirs);
    const float floor =
        std::min(likely, *std::max_element(their_scores.begin(), their_scores.end()));
    for (int64_t i = 0; i < ours.candidates(); ++i) {
      if (std::max(our_scores[i], their_scores[i]) < likely) {
        parts[score_part].add(say_of(our_scores[i]), say_of(their_scores[i]));
      } else {
        candidates.push_back({our_scores[i], their_scores[i], theirs.box(i)});
      }
      if (their_scores[i] < floor) continue;
      const double weight = std::sqrt(their_scores[i]);
      compare_boxes(ours.box(i), theirs.box(i), weight, parts[box_part]);
      for (size_t extra = 0; extra < extras.size(); ++extra) {
        for (int64_t channel = 0; channel < detector.channels(extras[extra]); ++channel) {
          parts[first_extra_part + extra].add(weight * ours.raw(extras[extra], i, channel),
                                              weight * theirs.raw(extras[extra], i, channel));
        }
      }
    }
  }
  compare_objects(std::move(candidates), parts[score_part]);
  if (detector.masks) {
    parts.back().add(found.back().values<float>(), expected.back().values<float>());
  }
}

}  // namespace

/// By the objects' scores and, apart from those, by the likely candidates' boxes: in raw heads the
/// background would hide both.
Judge Detecting::judge(const Model& model) const {
  const Detector& detector = detector_of(model.description);
  Judge judge(model);
  judge.parts = {"scores", "boxes"};
  append(judge.parts, mapped(extras_of(detector), text_of<Role>));
  if (detector.masks) judge.parts.emplace_back(name_of(Role::mask_prototypes));
  judge.items = detector.batch;
  judge.compare_item = std::bind_front(compare_heads, detector);
  return judge;
}

}  // namespace edgewise
