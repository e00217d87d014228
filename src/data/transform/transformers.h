#pragma once

#include <functional>

#include "data/transform/call.h"
#include "tensor/tensor.h"

namespace edgewise::transform {

/// An image on its way through a chain.
struct Work {
  Tensor values;
  std::optional<Tensor> info = {};  ///< Height, width and scale, for detectors that take them.
};

/// What a step does to how the image looks.
enum class Effect { none, swaps_channels, recodes };

/// One of D-Robotics' transformers, as docs/preprocessing.md describes them.
struct Transformer {
  using Step = std::function<Work(const Tensor&)>;

  std::string_view name;
  Step (*make)(Call& call);
  Effect effect = Effect::none;
};

std::span<const Transformer> geometry_transformers();
/// Arithmetic, layout, colour and casts.
std::span<const Transformer> value_transformers();

}  // namespace edgewise::transform
