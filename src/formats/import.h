#pragma once

#include "base/files.h"
#include "formats/source.h"

namespace edgewise {

/// Reads `source.model`, in whichever format it is. A weight file that `source.external` lacks is
/// read from beside `path` and added to it. Throws one Error with every problem that it can find.
Import import_model(SourceFiles& source, const Path& path, const InputShapes& shapes,
                    Reporter& reporter);

}  // namespace edgewise
