#include "python/arrays.h"

namespace edgewise::python {
namespace {

nb::dlpack::dtype numpy_type(DType dtype) {
  if (dtype == DType::boolean) return nb::dtype<bool>();
  return with_element_type(dtype, []<class Element>(Element) { return nb::dtype<Element>(); });
}

}  // namespace

Type type_of(const GivenArray& array) {
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  for (const DType dtype :
       {DType::float32, DType::uint8, DType::int8, DType::int32, DType::int64, DType::boolean}) {
    if (numpy_type(dtype) == array.dtype()) return {dtype, shape, {}};
  }
  reject("an array is not of float32, uint8, int8, int32, int64 or bool");
}

Tensor copy_of(const GivenArray& array) {
  return {type_of(array), {static_cast<const char*>(array.data()), array.nbytes()}};
}

Array to_array(Tensor tensor) {
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const View view = owned->mutable_view();
  const nb::capsule owner(owned.release(),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  std::array<size_t, max_rank> shape{};
  std::copy(view.shape().begin(), view.shape().end(), shape.begin());
  return {view.data(),  static_cast<size_t>(view.shape().rank()),
          shape.data(), owner,
          nullptr,      numpy_type(view.type().dtype)};
}

}  // namespace edgewise::python
