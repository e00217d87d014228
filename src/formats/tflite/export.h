#pragma once

#include "ir/model.h"

namespace edgewise {

/// The bytes of a TFLite file, for a model whose graph has been through `channels_last`. Inputs and
/// outputs are named as its ports. Quantized values become int8, at the ports too. Throws an Error
/// that names the nodes which TFLite cannot spell.
std::string write_tflite(const Model& model);

}  // namespace edgewise
