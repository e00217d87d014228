#pragma once

#include "base/files.h"
#include "formats/source.h"

namespace edgewise {

/// As `import_model`.
Import import_onnx(SourceFiles& source, const Path& path, const InputShapes& shapes,
                   Reporter& reporter);

/// A weight file of the model at that path, which `source` then keeps.
std::string_view external_weights(SourceFiles& source, const Path& model,
                                  const std::string& location);

}  // namespace edgewise
