#pragma once

#include <optional>

#include "formats/tflite/flatbuffer.h"

// The entry subgraph of a TFLite file as plain structs, which point into the file's bytes.

namespace edgewise::tflite_format {

/// An index into File::tensors.
using TensorId = int32_t;
inline constexpr TensorId omitted = -1;

enum class ElementType : uint8_t {
  float32,
  float16,
  int32,
  uint8,
  int64,
  string,
  boolean,
  int16,
  complex64,
  int8,
  float64,
  complex128,
  uint64,
  resource,
  variant,
  uint32,
  uint16,
  int4,
  bfloat16,
  int2,
  uint4,
  float8_e4m3fn,
  float8_e5m2,
  unknown
};
constexpr auto names(ElementType) {
  return std::array{"float32", "float16",       "int32",       "uint8",     "int64",
                    "string",  "bool",          "int16",       "complex64", "int8",
                    "float64", "complex128",    "uint64",      "resource",  "variant",
                    "uint32",  "uint16",        "int4",        "bfloat16",  "int2",
                    "uint4",   "float8_e4m3fn", "float8_e5m2", "unknown"};
}

struct FileTensor {
  std::string name;  ///< Unique.
  ElementType type = ElementType::float32;
  std::vector<int32_t> shape;      ///< Empty for a scalar, but also if it is not known.
  std::vector<int32_t> signature;  ///< If not empty, -1 where `shape` holds a placeholder.
  std::string_view data;           ///< Empty unless it is a constant.
  std::vector<float> scales;       ///< None, one, or one for each index of `quantized_axis`.
  std::vector<int64_t> zero_points;
  int32_t quantized_axis = 0;
  bool is_variable = false;         ///< State that an operator keeps between runs.
  std::string_view exotic_storage;  ///< Names a way of storing it that Edgewise does not read.
  std::optional<size_t> producer;   ///< An index into File::nodes.

  bool is_free(size_t axis) const { return axis < signature.size() && signature[axis] < 0; }
};

struct FileNode {
  std::string name;     ///< That of its first output.
  std::string op_type;  ///< `CONV_2D`, or a custom operator's own name.
  bool is_custom = false;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  uint8_t options_tag = 0;  ///< Which kind of table `options` is.
  Table options;
  std::string_view custom_options;
};

struct File {
  std::vector<FileTensor> tensors;
  std::vector<FileNode> nodes;  ///< In running order.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

/// Throws Damaged. Every index in the result is in range.
File parse_file(std::string_view bytes);

}  // namespace edgewise::tflite_format
