#include "onnx_ops/converters.h"

namespace edgewise::onnx_format {

const Converters& converters() {
  static const Converters all = [] {
    Converters table = activation_converters();
    table.merge(arithmetic_converters());
    table.merge(attention_converters());
    table.merge(einsum_converters());
    table.merge(indexing_converters());
    table.merge(layer_converters());
    table.merge(movement_converters());
    table.merge(recurrent_converters());
    table.merge(reduction_converters());
    table.merge(sampling_converters());
    table.merge(signal_converters());
    table.merge(spatial_converters());
    return table;
  }();
  return all;
}

}  // namespace edgewise::onnx_format
