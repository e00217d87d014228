#pragma once

// NumPy's own interface is used, since a run leaves the caches cold, and the ways through DLPack or
// buffers then cost tens of microseconds. Making and dropping an array needs the interpreter's
// lock.

#include "python/objects.h"
#include "tensor/tensor.h"

namespace edgewise::python {

/// Once, before the rest.
void import_numpy();

/// An array's elements, copied only if they are not aligned and in C order.
class GivenArray {
 public:
  /// Throws Invalid for elements that graphs do not compute with.
  explicit GivenArray(const Object& given);

  ConstView view() const { return {type_, data_}; }
  std::string_view bytes() const { return {view().as<char>(), static_cast<size_t>(type_.bytes())}; }

 private:
  Object array_;
  Type type_;
  const std::byte* data_;
};

/// It keeps the tensor's elements alive.
Object to_array(Tensor tensor);

}  // namespace edgewise::python
