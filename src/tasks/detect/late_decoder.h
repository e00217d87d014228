#pragma once

#include "formats/archive/archive.h"
#include "tasks/detect/heads/decoders.h"

namespace edgewise {

/// Gives a decoder to a model that is already quantized or compiled. Its cut is fixed, so the
/// decoder reads the outputs.
void attach_decoder(Archive& archive, DecoderOptions options, Reporter& reporter);

}  // namespace edgewise
