#pragma once

#include "base/function_ref.h"
#include "diagnose/layer_errors.h"
#include "quantize/options.h"

namespace edgewise {

/// The flags, word by word, that promote the few roundings that cause most of the error.
/// `impact_of` measures the distortion from one rounding alone.
std::vector<std::string> fix_for(std::span<const LayerError> layers, const Graph& real,
                                 const Scheme& scheme,
                                 FunctionRef<double(const RoundingSite&)> impact_of);

}  // namespace edgewise
