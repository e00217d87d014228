#pragma once

#include "base/files.h"
#include "formats/source.h"

namespace edgewise {

/// As `import_model`.
Import import_onnx(SourceFiles& source, const Path& path, const InputShapes& shapes,
                   Reporter& reporter);

}  // namespace edgewise
