#pragma once

#include "base/files.h"
#include "formats/source.h"

namespace edgewise {

/// As `import_model`.
Import import_tflite(std::string_view bytes, const Path& path, const InputShapes& shapes,
                     Reporter& reporter);

}  // namespace edgewise
