#pragma once

#include <cstdint>

// The numbers of TFLite's schema, for the reader and the writer.

namespace edgewise::tflite_format {

inline constexpr uint32_t schema_version = 3;
inline constexpr int32_t custom_code = 32;

// The ids of each table's fields.
namespace model {
enum { version, operator_codes, subgraphs, description, buffers };
}
namespace operator_code {
enum { small_code, custom_name, version, code };
}
namespace subgraph {
enum { tensors, inputs, outputs, operators };
}
namespace tensor {
enum { shape, type, buffer, name, quantization, is_variable, sparsity, signature, external = 10 };
}
namespace quantization {
enum { scales = 2, zero_points, details_tag, axis = 6 };
}
namespace node {
enum { code_index, inputs, outputs, options_tag, options, custom, custom_offset = 9, custom_size };
}
namespace buffer {
enum { data, offset, size };
}

/// The kinds of option table that hold fields, by their tags in the file.
enum class Options : uint8_t {
  none = 0,
  conv = 1,
  depthwise_conv = 2,
  pool = 5,
  fully_connected = 8,
  softmax = 9,
  concatenation = 10,
  add = 11,
  l2_norm = 12,
  local_response_norm = 13,
  resize_bilinear = 15,
  reshape = 17,
  space_to_depth = 19,
  mul = 21,
  gather = 23,
  reducer = 27,
  sub = 28,
  div = 29,
  squeeze = 30,
  strided_slice = 32,
  cast = 37,
  transpose_conv = 49,
  pack = 59,
  one_hot = 61,
  unpack = 64,
  resize_nearest = 74,
  leaky_relu = 75,
  mirror_pad = 77,
  depth_to_space = 94,
  batch_matmul = 101,
  cumsum = 102,
  gelu = 116
};

/// What many operators apply to their result.
enum class Activation : uint8_t { none, relu, relu_n1_to_1, relu6, tanh };

enum class Border : uint8_t { same, valid };

// The option tables of windows all begin with these fields.
enum { padding_field, stride_x_field, stride_y_field };
namespace pool_options {
enum { width = 3, height, activation };
}
namespace conv_options {
enum { activation = 3, dilation_x, dilation_y };  // A transposed one has only the first.
}
namespace depthwise_options {
enum { multiplier = 3, activation, dilation_x, dilation_y };
}
namespace dense_options {
enum { activation, weights_format, keep_axes };
}
namespace scan_options {
enum { exclusive, reverse };
}

/// The field of a resize that holds align_corners. The next one holds half_pixel_centers.
constexpr int corners_field(Options kind) { return kind == Options::resize_bilinear ? 2 : 0; }

}  // namespace edgewise::tflite_format
