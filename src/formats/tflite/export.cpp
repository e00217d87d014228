#include "formats/tflite/export.h"

namespace edgewise {

std::string write_tflite(const Model& /*model*/) {
  throw Error(code::cannot_export, "TFLite files cannot be written yet", "use --format onnx");
}

}  // namespace edgewise
