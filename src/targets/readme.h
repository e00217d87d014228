#pragma once

#include "targets/chip.h"
#include "targets/pieces.h"

namespace edgewise {

/// What a bundle says about itself to people. `instructions` are the vendor's part.
std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions);

}  // namespace edgewise
