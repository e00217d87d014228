#pragma once

#include "cut/parse_flags.h"

namespace edgewise {

/// Imports, simplifies and cuts a source model. `path` finds its weight files and its zoo entry.
Model parse_source(SourceFiles& source, const Path& path, const GivenInputs& given,
                   const ParseFlags& flags, Reporter& reporter);

}  // namespace edgewise
