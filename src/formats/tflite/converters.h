#pragma once

#include "formats/tflite/conversion.h"

namespace edgewise::tflite_format {

// Builtin operators, by name.
Converters arithmetic_converters();
Converters indexing_converters();
Converters layer_converters();
Converters movement_converters();
Converters spatial_converters();

// Custom operators.
ValueId transposed_convolution_with_bias(Conversion& c);
ValueId detection_post_process(Conversion& c);

/// `op` on an NHWC image, the first of `inputs`, giving the node's output in NHWC.
ValueId on_image(Conversion& c, const Operator& op, std::vector<ValueId> inputs,
                 Activation activation = Activation::none);

/// For a BATCH_TO_SPACE_ND that ends TensorFlow's spelling of a dilated convolution, that
/// convolution.
std::optional<ValueId> dilated_convolution(Conversion& c);

}  // namespace edgewise::tflite_format
