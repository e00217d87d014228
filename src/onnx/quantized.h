#pragma once

#include "onnx/conversion.h"

namespace edgewise::onnx_format {

Converters quantized_converters();

}  // namespace edgewise::onnx_format
