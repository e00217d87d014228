#include "tensor/nibbles.h"

#include "base/integers.h"

namespace edgewise {

std::string packed_nibbles(const Tensor& tensor) {
  const auto values = tensor.values<uint8_t>();
  std::string bytes(ceil_div(tensor.elements(), 2), '\0');
  for (size_t i = 0; i < values.size(); ++i) {
    bytes[i / 2] = static_cast<char>(bytes[i / 2] | (values[i] & 15) << (i % 2 * 4));
  }
  return bytes;
}

Tensor unpacked_nibbles(const Type& type, std::string_view bytes) {
  require(std::ssize(bytes) >= ceil_div(type.elements(), 2), "a tensor of int4 is cut off");
  Tensor tensor(type);
  const auto values = tensor.mutable_values<int8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    const int nibble = static_cast<uint8_t>(bytes[i / 2]) >> (i % 2 * 4) & 15;
    values[i] = static_cast<int8_t>((nibble ^ 8) - 8);
  }
  return tensor;
}

}  // namespace edgewise
