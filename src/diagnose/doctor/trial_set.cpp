#include "diagnose/doctor/trial_set.h"

#include "kernels/pixel/frame_reader.h"

namespace edgewise {

Image TrialSet::image(size_t index) const {
  const std::optional<Frames> own = frames ? samples.frame(index) : std::nullopt;
  if (!own) return samples.load(index).image.value().pixels();
  Image image;
  frames->read(*own, [&](const Frame& frame) { image = to_image(frame); });
  return image;
}

Sample sample_for(const Image& image, const Model& model, const Preprocessing& preprocessing) {
  Port port = model.description.inputs[0];
  port.preprocessing = preprocessing;
  const Type& type = model.graph.type(model.graph.inputs[0]);
  const DType dtype = type.is_quantized() ? DType::float32 : type.dtype;
  const Tensor item = preprocess(Frame(image), port, dtype);
  std::string bytes;
  for (int32_t i = 0; i < port.items; ++i) bytes += item.bytes();
  return {"", {Tensor({dtype, port.shape, {}}, bytes)}, {}, true, place(image.size(), port)};
}

}  // namespace edgewise
