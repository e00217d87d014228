#pragma once

#include "onnx_ops/conversion.h"

namespace edgewise::onnx_format {

/// Operators on quantized tensors, each as its float operator between roundings (ir/levels.h).
Converters quantized_converters();

}  // namespace edgewise::onnx_format
