#pragma once

#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace edgewise {

struct NpyHeader {
  bool big_endian = false;
  char kind = 'f';
  int64_t item_size = 4;
  bool fortran_order = false;
  Shape shape;
  int64_t size = 0;  ///< In bytes, up to the first element.

  /// That of the tensors that are read.
  DType dtype() const;
};

// For reading a file in parts. Both throw Invalid.
NpyHeader read_npy_header(std::string_view start);
Tensor read_npy_elements(const NpyHeader& header, std::string_view data);

/// Reads NumPy's array format, in either byte order and either axis order. Other float types
/// become float32 and other integer types int64. Throws Invalid.
Tensor from_npy(std::string_view bytes);

/// What precedes the elements, for writing them in parts.
std::string npy_header(const Type& type);

std::string to_npy(ConstView tensor);

}  // namespace edgewise
