#include "onnx/converters.h"

namespace edgewise::onnx_format {

const Converters& converters() {
  static const Converters all = [] {
    Converters table = arithmetic_converters();
    table.merge(indexing_converters());
    table.merge(layer_converters());
    table.merge(movement_converters());
    table.merge(reduction_converters());
    table.merge(spatial_converters());
    return table;
  }();
  return all;
}

}  // namespace edgewise::onnx_format
