#include "decode/classifier.h"
#include <algorithm>
#include <numeric>
#include "kernels/dispatch.h"
#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

/// As after a softmax that the graph spells in parts.
bool are_probabilities(std::span<const float> scores) {
  double total = 0;
  for (const float score : scores) {
    if (score < 0) return false;
    if (!std::isnan(score)) total += score;
  }
  return std::abs(total - 1) < 1e-4;
}

std::vector<RankedClass> best_of(std::span<const float> scores, size_t count) {
  const auto is_better = [](const RankedClass& a, const RankedClass& b) {
    return a.score > b.score || (a.score == b.score && a.class_index < b.class_index);
  };
  std::vector<RankedClass> heap;  // The worst is on top.
  for (int32_t index = 0; index < std::ssize(scores) && count > 0; ++index) {
    const RankedClass own{index, scores[index]};
    if (std::isnan(own.score) || (heap.size() == count && !is_better(own, heap[0]))) continue;
    if (heap.size() == count) {
      std::pop_heap(heap.begin(), heap.end(), is_better);
      heap.pop_back();
    }
    heap.push_back(own);
    std::push_heap(heap.begin(), heap.end(), is_better);
  }
  std::sort_heap(heap.begin(), heap.end(), is_better);
  return heap;
}

/// The `count` best classes, best first. Logits go through a softmax.
std::vector<RankedClass> classify(std::span<const float> scores, bool are_logits, size_t count) {
  if (scores.size() == 1) {
    const float second = are_logits ? 1 / (1 + scalar::exp(-scores[0])) : scores[0];
    return best_of(std::array{1 - second, second}, count);
  }
  std::vector<RankedClass> ranked = best_of(scores, count);
  if (are_logits && !ranked.empty() && !are_probabilities(scores)) {
    const float peak = ranked.front().score;
    std::vector<float> powers(scores.begin(), scores.end());
    for (float& power : powers) power = std::isnan(power) ? -HUGE_VALF : power - peak;
    std::byte* bytes = std::as_writable_bytes(std::span(powers)).data();
    kernels::selected_kernels().unary({UnaryFunction::exp}, {bytes, {}}, {bytes, {}},
                                      std::ssize(powers));
    const double total = std::accumulate(powers.begin(), powers.end(), 0.0);
    for (RankedClass& entry : ranked) {
      entry.score = static_cast<float>(powers[entry.class_index] / total);
    }
  }
  return ranked;
}

}  // namespace

void Classifier::decode(const Decodable& item, const DecodeOptions& options,
                        Findings& findings) const {
  const std::span scores(item.outputs[0].as<float>(), item.outputs[0].elements());
  const auto is_logit = [](float score) { return score < -0.01F || score > 1.01F; };
  const bool are_logits =
      gives_logits || (item.is_from_chip && std::ranges::any_of(scores, is_logit));
  std::vector<RankedClass>& ranked = findings.classes;
  ranked = classify(scores, are_logits, options.only.empty() ? options.classes : classes);
  std::erase_if(ranked, [&](const RankedClass& one) { return !options.keeps(one.class_index); });
  ranked.resize(std::min(ranked.size(), options.classes));
}

}  // namespace edgewise
