#include "diagnose/doctor/trial_set.h"

#include "kernels/pixel/frame_reader.h"

namespace edgewise {

Picture TrialSet::picture(size_t index) const {
  const std::optional<Frames> own = frames ? samples.frame(index) : std::nullopt;
  if (!own) return samples.load(index).picture.value().pixels();
  Picture picture;
  frames->read(*own, [&](const Frame& frame) { picture = to_picture(frame); });
  return picture;
}

Sample sample_for(const Picture& picture, const Model& model, const Recipe& recipe) {
  Port port = model.description.inputs[0];
  port.recipe = recipe;
  const Type& type = model.graph.type(model.graph.inputs[0]);
  const DType dtype = type.is_quantized() ? DType::float32 : type.dtype;
  const Tensor item = preprocess(Frame(picture), port, dtype);
  std::string bytes;
  for (int32_t i = 0; i < port.items; ++i) bytes += item.bytes();
  return {"", {Tensor({dtype, port.shape, {}}, bytes)}, {}, true, place(picture.size(), port)};
}

}  // namespace edgewise
