#pragma once

#include "onnx_ops/conversion.h"

// Operators whose shapes follow from their inputs' shapes and from constants.

namespace edgewise::onnx_format {

Converters activation_converters();
Converters arithmetic_converters();
Converters attention_converters();
Converters einsum_converters();
Converters indexing_converters();
Converters layer_converters();
Converters movement_converters();
Converters recurrent_converters();
Converters reduction_converters();
Converters sampling_converters();
Converters signal_converters();
Converters spatial_converters();

/// All of the above.
const Converters& converters();

}  // namespace edgewise::onnx_format
