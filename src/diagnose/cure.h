#pragma once

#include "base/function_ref.h"
#include "diagnose/layer_errors.h"
#include "quantize/options.h"

namespace edgewise {

/// The flags, word by word, that give more bits to the few roundings that do most of the harm.
/// `harm_of` measures the distortion from one rounding alone.
std::vector<std::string> cure_for(std::span<const LayerError> layers, const Graph& real,
                                  const Scheme& scheme,
                                  FunctionRef<double(const RoundingSite&)> harm_of);

}  // namespace edgewise
