#include "formats/import.h"

#include "formats/onnx/import.h"

namespace edgewise {

Import import_model(SourceFiles& source, const Path& path, const InputShapes& shapes,
                    Reporter& reporter) {
  return import_onnx(source, path, shapes, reporter);
}

}  // namespace edgewise
