#include "ir/levels.h"

#include <cmath>

namespace edgewise {

ValueId rounded_to(Builder& b, ValueId x, const Levels& levels) {
  const int64_t zero = int64_t{levels.zero_point} - (levels.dtype == DType::int8 ? INT8_MIN : 0);
  require(std::isfinite(levels.scale) && levels.scale > 0 && zero >= 0 && zero <= UINT8_MAX,
          "a scale of ", levels.scale, " with a zero point of ", levels.zero_point,
          " does not fit ", levels.dtype);
  return b.unary(UnaryFunction::fake_quantize, x, levels.scale, static_cast<float>(zero));
}

ValueId integers_of(Builder& b, ValueId x, const Levels& levels) {
  const ValueId steps = b.binary(BinaryFunction::divide, x, b.scalar(levels.scale));
  const ValueId zero = b.scalar(static_cast<float>(levels.zero_point));
  return b.cast(b.binary(BinaryFunction::add, b.unary(UnaryFunction::round, steps), zero),
                levels.dtype);
}

ValueId reals_of(Builder& b, ValueId q, const Levels& levels) {
  const ValueId zero = b.scalar(static_cast<float>(levels.zero_point));
  const ValueId steps = b.binary(BinaryFunction::subtract, b.cast(q, DType::float32), zero);
  return rounded_to(b, b.binary(BinaryFunction::multiply, steps, b.scalar(levels.scale)), levels);
}

}  // namespace edgewise
