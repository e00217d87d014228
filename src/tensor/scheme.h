#pragma once

namespace edgewise {

/// Which tensors of an NPU segment are stored in 8 bits.
enum class Coverage {
  between_products,  ///< The last layers give floats straight from their sums.
  outputs_too,       ///< Also the tensors that leave the segment.
  everything         ///< Every tensor, with the scales that TFLite fixes for some operators.
};

/// How a device quantizes. A target hands one to the quantizer; the default is our runtime's.
struct Scheme {
  bool weights_per_channel = true;
  bool symmetric_activations = false;
  Coverage coverage = Coverage::between_products;
  // What it runs besides 8 bits, without leaving the device.
  bool has_int16 = true;
  bool has_int4 = true;
  bool has_float = true;
};

}  // namespace edgewise
