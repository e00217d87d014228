#pragma once

#include <nanobind/ndarray.h>

#include "tensor/tensor.h"

namespace edgewise::python {

namespace nb = nanobind;

using GivenArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using Array = nb::ndarray<nb::numpy>;

/// Throws Invalid for elements that graphs do not compute with.
Type type_of(const GivenArray& array);
Tensor copy_of(const GivenArray& array);

/// It keeps the tensor's elements alive. Needs the interpreter's lock.
Array to_array(Tensor tensor);

}  // namespace edgewise::python
