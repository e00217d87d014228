#include "formats/import.h"

#include "formats/file_kind.h"
#include "formats/onnx/import.h"
#include "formats/tflite/import.h"

namespace edgewise {

Import import_model(SourceFiles& source, const Path& path, const InputShapes& shapes,
                    Reporter& reporter) {
  return is_tflite(source.model) ? import_tflite(source.model, path, shapes, reporter)
                                 : import_onnx(source, path, shapes, reporter);
}

}  // namespace edgewise
