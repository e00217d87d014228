#pragma once

#include <edgewise/edgewise.h>

#include "tensor/tensor.h"

namespace edgewise::capi {

/// Null for one that graphs do not compute with.
std::optional<DType> dtype_from(ew_dtype dtype);
std::string dtype_name(ew_dtype dtype);

/// `name` must outlive the result.
ew_tensor describe(const std::string& name, const Type& type, const void* data = nullptr);

enum class Size { exact, at_least };

/// Throws an Error with both types and both sizes unless the buffer suits `tensor`.
void check_buffer(const ew_tensor& tensor, ew_dtype dtype, const void* data, size_t size,
                  Size rule);

}  // namespace edgewise::capi
