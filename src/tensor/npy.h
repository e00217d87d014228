#pragma once

#include <string>
#include <string_view>

#include "tensor/tensor.h"

namespace edgewise {

bool looks_like_npy(std::string_view bytes);

/// Reads NumPy's array format, in either byte order and either axis order. Other float types
/// become float32 and other integer types int64. Throws Invalid.
Tensor from_npy(std::string_view bytes);

/// What precedes the elements, for writing them in parts.
std::string npy_header(const Type& type);

std::string to_npy(ConstView tensor);

}  // namespace edgewise
