#pragma once

#include "formats/source.h"
#include "zoo/defaults.h"

namespace edgewise {

/// Cuts where the zoo does. Its names fit one export only, so if they are stale a note says so.
void adopt_cut(const ZooDefaults& zoo_defaults, Import& import, Reporter& reporter);

/// Takes the zoo's preprocessing for a model with one image input, if it fits.
void adopt_preprocessing(const ZooDefaults& zoo_defaults, Description& description,
                         Reporter& reporter);

}  // namespace edgewise
