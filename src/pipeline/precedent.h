#pragma once

#include "formats/source.h"
#include "zoo/precedent.h"

namespace edgewise {

/// Cuts where the zoo does. Its names fit one export only, so if they are stale a note says so.
void adopt_cut(const Precedent& precedent, Import& import, Reporter& reporter);

/// Takes the zoo's preprocessing for a model with one picture input, if it fits.
void adopt_recipe(const Precedent& precedent, Description& description, Reporter& reporter);

}  // namespace edgewise
