#pragma once

#include <optional>

#include "tensor/type.h"

namespace edgewise::onnx_format {

struct ElementType {
  std::string_view name;
  DType dtype;  ///< What graphs compute with in its place.
};

/// For a `TensorProto.DataType`. Null for strings and the other types that graphs cannot hold.
inline std::optional<ElementType> element_type(int64_t code) {
  switch (code) {
    case 1: return {{"float32", DType::float32}};
    case 2: return {{"uint8", DType::uint8}};
    case 3: return {{"int8", DType::int8}};
    case 4: return {{"uint16", DType::uint16}};
    case 5: return {{"int16", DType::int32}};
    case 6: return {{"int32", DType::int32}};
    case 7: return {{"int64", DType::int64}};
    case 9: return {{"bool", DType::boolean}};
    case 10: return {{"float16", DType::float32}};
    case 11: return {{"float64", DType::float32}};
    case 16: return {{"bfloat16", DType::float32}};
    default: return std::nullopt;
  }
}

}  // namespace edgewise::onnx_format
