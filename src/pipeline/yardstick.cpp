#include "pipeline/yardstick.h"

#include "pipeline/drift.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

// Apart, so that a result whose score merely crosses a threshold is no disagreement.
constexpr float confident_score = 0.35F;
constexpr float likely_score = 0.2F;

}  // namespace

Yardstick::Yardstick(const Program& in_float, const Samples& samples, int threads)
    : description_(in_float.model().description), threads_(threads) {
  if (!description_.decoders.empty()) judge_ = judge_of(in_float.model());
  Session session(in_float, threads);
  for (const std::vector<Tensor>& inputs : samples) {
    expected_.push_back(results_of(session, inputs, true));
  }
}

Yardstick::Results Yardstick::results_of(Session& session, std::span<const Tensor> inputs,
                                         bool by_tensors) const {
  session.run(inputs, false);
  Results results;
  for (int32_t item = 0; judge_ && item < description_.batch(); ++item) {
    const auto above = [&](float score) {
      return session.decode({}, {score, {}, {}, 1, false}, item);
    };
    results.confident.push_back(above(confident_score));
    results.likely.push_back(above(likely_score));
  }
  if (!by_tensors) return results;
  if (description_.heads_suffice()) {
    results.judged = mapped(session.planar_heads(), [](const Tensor& head) {
      return head.shape().rank() == 4 ? transposed(head, nchw_to_nhwc()) : head;
    });
  } else {
    results.judged = edgewise::results_of(session, true).outputs;
  }
  return results;
}

Fidelity Yardstick::measure(const Program& other, const Samples& samples, bool by_tensors,
                            Reporter& reporter) const {
  const Task& task = task_of(description_);
  std::vector<Difference> parts(judge_ ? judge_->parts.size() : description_.outputs.size());
  size_t results = 0;
  size_t shared = 0;
  // Results that cannot be counted are held against float's by the task's metric.
  std::optional<DriftCount> drift;
  if (judge_ && !task.finds_own_labels) drift.emplace(description_, samples.size());
  Session session(other, threads_);
  for (size_t index = 0; index < samples.size(); ++index) {
    const Results& expected = expected_[index];
    const Results found = results_of(session, samples[index], by_tensors);
    for (size_t item = 0; item < found.likely.size(); ++item) {
      for (const auto& [own, again] :
           {task.found_again(expected.confident[item], found.likely[item]),
            task.found_again(found.confident[item], expected.likely[item])}) {
        results += own;
        shared += again;
      }
    }
    if (drift) drift->add(index, found.confident[0], expected.confident[0]);
    if (judge_ && by_tensors) judge_->compare(found.judged, expected.judged, parts);
    for (size_t i = 0; !judge_ && i < found.judged.size(); ++i) {
      // A list of chosen results has no place for each value.
      if (description_.outputs[i].varies) continue;
      parts[i].add(found.judged[i].values<float>(), expected.judged[i].values<float>());
    }
    reporter.progress("measuring", index + 1, samples.size());
  }
  Fidelity fidelity{samples.size(), 1, {}};
  std::erase_if(parts, [](const Difference& part) { return part.signal + part.noise == 0; });
  if (!parts.empty()) {
    fidelity.sqnr_db = decibels(distortion_of(parts));
    fidelity.agreement = std::max(std::ranges::min(mapped(parts, &Difference::cosine)), 0.0);
  }
  if (drift) fidelity.agreement = std::max(drift->result().value().agreement / 100, 0.0);
  if (results > 0) fidelity.agreement = static_cast<double>(shared) / static_cast<double>(results);
  return fidelity;
}

}  // namespace edgewise
