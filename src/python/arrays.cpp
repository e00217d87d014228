#include "python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

namespace edgewise::python {
namespace {

constexpr std::pair<DType, int> numpy_types[] = {
    {DType::float32, NPY_FLOAT32}, {DType::uint8, NPY_UINT8},   {DType::int8, NPY_INT8},
    {DType::int32, NPY_INT32},     {DType::int64, NPY_INT64},   {DType::boolean, NPY_BOOL},
    {DType::uint16, NPY_UINT16},   {DType::int64, NPY_LONGLONG}};

PyArrayObject* fields_of(const Object& array) {
  return reinterpret_cast<PyArrayObject*>(array.get());
}

Object in_c_order(const Object& given) {
  if (PyArray_CheckExact(given.get()) && PyArray_ISCARRAY_RO(fields_of(given))) return given;
  return Object(PyArray_FROM_OF(given.get(), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED));
}

Type type_of(const PyArrayObject* array) {
  const npy_intp* sizes = PyArray_DIMS(array);
  for (const auto& [dtype, number] : numpy_types) {
    if (number == PyArray_TYPE(array)) {
      return {dtype, Shape(sizes, sizes + PyArray_NDIM(array)), {}};
    }
  }
  reject("an array is not of float32, uint8, int8, uint16, int32, int64 or bool");
}

int number_of(DType dtype) {
  for (const auto& [known, number] : numpy_types) {
    if (known == dtype) return number;
  }
  reject("an array cannot hold ", dtype);
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw PythonError();
}

GivenArray::GivenArray(const Object& given)
    : array_(in_c_order(given)),
      type_(type_of(fields_of(array_))),
      data_(static_cast<const std::byte*>(PyArray_DATA(fields_of(array_)))) {}

Object to_array(Tensor tensor) {
  auto owned = std::make_unique<Tensor>(std::move(tensor));
  const View view = owned->mutable_view();
  Object owner(PyCapsule_New(owned.get(), nullptr, [](PyObject* capsule) {
    delete static_cast<Tensor*>(PyCapsule_GetPointer(capsule, nullptr));
  }));
  std::ignore = owned.release();
  std::array<npy_intp, max_rank> shape{};
  std::copy(view.shape().begin(), view.shape().end(), shape.begin());
  Object array = Object(PyArray_SimpleNewFromData(view.shape().rank(), shape.data(),
                                                  number_of(view.type().dtype), view.data()));
  if (PyArray_SetBaseObject(fields_of(array), owner.release()) < 0) throw PythonError();
  return array;
}

}  // namespace edgewise::python
