#pragma once

#include <string>

#include "tensor/tensor.h"

// int4 tensors as files hold them: two to a byte, the first in its low half.

namespace edgewise {

std::string packed_nibbles(const Tensor& tensor);

/// From the start of `bytes`. Throws Invalid if those are too few.
Tensor unpacked_nibbles(const Type& type, std::string_view bytes);

}  // namespace edgewise
