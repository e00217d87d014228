#include "tasks/scale_probe.h"
#include "data/wrong_scale.h"

namespace edgewise {

ScaleProbe::ScaleProbe(const Program& in_float, const SampleSet& samples, int threads)
    : port_(in_float.model().description.inputs[0]), all_(samples), session_(in_float, threads) {}

size_t ScaleProbe::choose(size_t most) {
  loaded_ = SIZE_MAX;
  return chosen_.emplace(all_.spread(most)).size();
}

const Sample& ScaleProbe::sample(size_t index) {
  if (loaded_ != index) sample_ = chosen_.value().load(index);
  loaded_ = index;
  return sample_;
}

bool ScaleProbe::is_in_bytes(size_t index) {
  const auto [low, high] = range_of(sample(index).inputs[0]);
  return std::max(-low, high) > 16;
}

Findings ScaleProbe::findings(size_t index, float factor, float shift) {
  std::vector<Tensor> inputs = sample(index).inputs;
  inputs[0] = Tensor(inputs[0].view());
  for (float& value : inputs[0].mutable_values<float>()) value = value * factor + shift;
  session_.run(inputs, false);
  return session_.decode(
      {}, {.score_threshold = 0.25F, .iou_threshold = {}, .max_detections = {}, .masks = false});
}

Error ScaleProbe::fault(const std::string& evidence, bool is_too_large) const {
  return wrong_scale(port_, chosen_.value(), evidence, is_too_large);
}

}  // namespace edgewise
