#include <numeric>
#include <set>
#include "tasks/classify/task.h"

namespace edgewise {
namespace {

/// Only their differences matter, so both are taken from their means.
void compare_best_classes(std::span<const float> found, std::span<const float> expected,
                          bool are_logits, Difference& difference) {
  constexpr size_t most = 10;
  std::vector<size_t> best(expected.size());
  std::iota(best.begin(), best.end(), 0);
  const auto kept = static_cast<ptrdiff_t>(std::min(best.size(), most));
  std::ranges::partial_sort(best, best.begin() + kept, {}, [&](size_t index) {
    return std::pair(-std::fmax(expected[index], -HUGE_VALF), index);
  });
  best.resize(kept);
  const auto centred = [&](std::span<const float> values) {
    std::vector<float> logits;
    logits.reserve(best.size());
    for (const size_t index : best) {
      logits.push_back(are_logits ? values[index]
                                  : static_cast<float>(std::log(values[index] + 1e-4)));
    }
    const float mean =
        std::accumulate(logits.begin(), logits.end(), 0.0F) / static_cast<float>(logits.size());
    for (float& logit : logits) logit -= mean;
    return logits;
  };
  difference.add(centred(found), centred(expected));
  if (!are_logits) return;
  // Without a softmax the row may as well be a regression, so all of it counts as much again.
  const double weight =
      std::sqrt(static_cast<double>(best.size()) / static_cast<double>(expected.size()));
  for (size_t i = 0; i < expected.size(); ++i) {
    difference.add(weight * found[i], weight * expected[i]);
  }
}

size_t classes_seen(ScaleProbe& probe, size_t count, float factor, float shift, size_t enough) {
  std::set<int32_t> seen;
  for (size_t index = 0; index < count && seen.size() < enough; ++index) {
    const std::vector<RankedClass> ranked = probe.findings(index, factor, shift).classes;
    if (!ranked.empty()) seen.insert(ranked[0].class_index);
  }
  return seen.size();
}

}  // namespace

/// By the logits of the best classes.
Judge Classifying::judge(const Model& model) const {
  const auto& [description, graph] = model;
  Judge judge(model);
  if (description.decoded_outputs()[0].shape[1] == 1 || !graph.type(graph.outputs[0]).is_real()) {
    return judge;
  }
  judge.items = description.batch();
  const bool are_logits = description.decoder<Classifier>()->gives_logits;
  judge.compare_item = [are_logits](std::span<const Tensor> found, std::span<const Tensor> expected,
                                    std::span<Difference> sums) {
    compare_best_classes(found[0].values<float>(), expected[0].values<float>(), are_logits,
                         sums[0]);
  };
  return judge;
}

/// At a wrong scale, a classifier gives the same few classes for everything.
std::optional<Error> Classifying::scale_fault(ScaleProbe& probe, Use use, Reporter&) const {
  if (use != Use::calibration) return std::nullopt;
  const size_t count = probe.choose(32);
  const size_t given = classes_seen(probe, count, 1, 0, count / 2);
  const size_t enough = std::max<size_t>(2 * given + 2, 12);
  if (enough > count) return std::nullopt;
  // The usual ranges are 0 to 1 and -1 to 1, or bytes with or without their mean.
  constexpr float byte_scale = ScaleProbe::byte_scale;
  const bool is_large = probe.is_in_bytes(0);
  const std::array<std::pair<float, float>, 2> others =
      is_large ? std::array{std::pair{1 / byte_scale, 0.0F}, std::pair{2 / byte_scale, -1.0F}}
               : std::array{std::pair{byte_scale, 0.0F}, std::pair{byte_scale, -115.0F}};
  for (const auto& [factor, shift] : others) {
    const size_t seen = classes_seen(probe, count, factor, shift, SIZE_MAX);
    if (seen < enough) continue;
    return probe.fault(cat("it predicts ", counted(given, "class"), " in ", count, " samples, and ",
                           seen, " at a ", is_large ? "smaller" : "larger", " scale"),
                       is_large);
  }
  return std::nullopt;
}

/// The reciprocal of the rank that the second gives to the first's best class.
double Classifying::agreement(const Findings& a, const Findings& b) const {
  for (size_t i = 0; i < b.classes.size() && !a.classes.empty(); ++i) {
    if (b.classes[i].class_index == a.classes[0].class_index) {
      return 1.0 / static_cast<double>(i + 1);
    }
  }
  return 0;
}

std::pair<size_t, size_t> Classifying::found_again(const Findings& a, const Findings& b) const {
  if (a.classes.empty() || b.classes.empty()) return {};
  return {1, a.classes[0].class_index == b.classes[0].class_index ? 1 : 0};
}

}  // namespace edgewise
