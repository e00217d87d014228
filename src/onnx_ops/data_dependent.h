#pragma once

#include "onnx_ops/conversion.h"

namespace edgewise::onnx_format {

/// Operators whose output's shape depends on their inputs' values.
Converters data_dependent_converters();

}  // namespace edgewise::onnx_format
