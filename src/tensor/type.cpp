#include "tensor/type.h"

#include <cmath>
#include <utility>

#include "base/supervisor.h"

namespace edgewise {

void check_type(const Type& type) {
  check_shape(type.shape);
  // An application's own model needs no ceiling, and it would have no flag to raise one.
  if (Supervisor::current() != nullptr) {
    require_within(Ceiling::tensor_size, type.bytes(), "a tensor of ", type.dtype, " ", type.shape,
                   " has ", type.bytes(), " bytes");
  }
  if (!type.is_quantized()) return;
  const auto& [scales, zero_point] = *type.quantization;
  const bool per_tensor = scales.size() == 1;
  const bool per_channel = type.shape.rank() > 0 && std::ssize(scales) == type.shape[0];
  const bool activation = (type.dtype == DType::uint8 || type.dtype == DType::uint16) &&
                          per_tensor && zero_point >= 0 && zero_point <= top_level(type.dtype);
  const bool weights =
      type.holds_weights() && (per_tensor || per_channel) && std::in_range<int8_t>(zero_point);
  require(activation || weights, "a quantization does not fit its ", type.dtype, " tensor");
  for (const float scale : scales) {
    require(std::isfinite(scale) && scale > 0, "a quantization has the scale ", scale);
  }
}

}  // namespace edgewise
