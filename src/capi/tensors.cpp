#include "capi/tensors.h"

#include "capi/boundary.h"

namespace edgewise::capi {
namespace {

static_assert(EW_MAX_RANK == max_rank);

constexpr std::pair<ew_dtype, DType> dtypes[] = {
    {EW_FLOAT32, DType::float32}, {EW_UINT8, DType::uint8}, {EW_INT8, DType::int8},
    {EW_INT32, DType::int32},     {EW_INT64, DType::int64}, {EW_BOOL, DType::boolean},
    {EW_UINT16, DType::uint16}};

ew_dtype public_dtype(DType dtype) {
  for (const auto& [outer, inner] : dtypes) {
    if (inner == dtype) return outer;
  }
  return EW_INT8;
}

}  // namespace

std::optional<DType> dtype_from(ew_dtype dtype) {
  for (const auto& [outer, inner] : dtypes) {
    if (outer == dtype) return inner;
  }
  return std::nullopt;
}

std::string dtype_name(ew_dtype dtype) {
  if (const std::optional<DType> own = dtype_from(dtype)) return cat(*own);
  if (dtype == EW_FLOAT16) return "float16";
  if (dtype == EW_UINT16) return "uint16";
  return dtype == EW_INT16 ? "int16" : cat("the unknown type ", int{dtype});
}

ew_tensor describe(const std::string& name, const Type& type, const void* data) {
  ew_tensor tensor{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  tensor.name = name.c_str();
  tensor.dtype = public_dtype(type.dtype);
  tensor.rank = type.shape.rank();
  tensor.data = data;
  std::copy(type.shape.begin(), type.shape.end(), std::begin(tensor.shape));
  if (type.shape.contains(-1)) return tensor;
  const Strides strides = dense_strides(type.shape);
  for (int axis = 0; axis < tensor.rank; ++axis) {
    tensor.strides[axis] = strides[axis] * element_size(type.dtype);
  }
  tensor.size = type.bytes();
  return tensor;
}

void check_buffer(const ew_tensor& tensor, ew_dtype dtype, const void* data, size_t size,
                  Size rule) {
  if (dtype != tensor.dtype || size < tensor.size || (size > tensor.size && rule == Size::exact)) {
    throw Error("buffer-mismatch"_code,
                cat("`", tensor.name, "` is ", tensor.size, " bytes of ", dtype_name(tensor.dtype),
                    " in the shape ", Shape(tensor.shape, tensor.shape + tensor.rank),
                    ", and the buffer is ", size, " bytes of ", dtype_name(dtype)),
                "take the type and the size from the tensor's description");
  }
  require_of_caller(data != nullptr || tensor.size == 0, "`data` is null");
}

}  // namespace edgewise::capi
