#include "data/noise.h"

#include <random>

namespace edgewise {

Sample noise_for(const Model& model) {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): every run must get the same work.
  std::minstd_rand random;
  Sample sample;
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const Type& type = model.graph.type(model.graph.inputs[i]);
    const Port& port = model.description.inputs[i];
    Range range{0, type.is_real() ? 1.0F : 0.0F};
    if (port.preprocessing) range = port.preprocessing->range();
    if (port.dtype == "uint8") range = {0, UINT8_MAX};
    if (port.dtype == "int8") range = {INT8_MIN, INT8_MAX};
    Tensor values(Type::float32(type.shape));
    for (float& value : values.mutable_values<float>()) {
      value =
          range.low + (range.high - range.low) * std::uniform_real_distribution<float>()(random);
    }
    sample.inputs.push_back(type.is_real() ? values : values.converted(type.dtype));
  }
  return sample;
}

}  // namespace edgewise
