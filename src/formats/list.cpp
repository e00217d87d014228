#include "formats/caffe/format.h"
#include "formats/har/format.h"
#include "formats/onnx/format.h"
#include "formats/tflite/format.h"

namespace edgewise {

std::span<const ModelFormat> all_formats() {
  // ONNX comes first: it has no signature, and may begin like any other.
  static const std::array all{onnx_format::format(), tflite_format::format(), har_format::format(),
                              caffe_format::format()};
  return all;
}

const ModelFormat* format_named(std::string_view name) {
  const auto found = std::ranges::find(all_formats(), name, &ModelFormat::name);
  return found != all_formats().end() ? &*found : nullptr;
}

}  // namespace edgewise
