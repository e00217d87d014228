#include "targets/rdk/limits.h"

namespace edgewise::rdk {
namespace {

Breach resize_mode(const Resize& resize, const Site& /*site*/) {
  return unless(resize.interpolation != Interpolation::cubic, "it is cubic");
}

}  // namespace

bool is_global(const Pool& pool, const Site& site) {
  return pool.window.y.kernel == site.input()[2] && pool.window.x.kernel == site.input()[3] &&
         largest_padding(pool.window) == 0;
}

Limits hb_mapper_limits() {
  return {
      {"opset", Effect::refused, "the file's opset is 10 or 11", probed, Opsets{10, 11}},
      {"resize-mode",
       Effect::cpu,
       "a resize is nearest or linear",
       probed,
       on<Resize>(resize_mode),
       {Cure::as_products}},
  };
}

Limits s100_limits() {
  Limits limits = x5_operator_limits();
  for (Limit& limit : limits) limit.effect = Effect::slow;
  limits.push_back(
      {"opset", Effect::refused, "the file's opset is 10 or 11", documented, Opsets{10, 11}});
  return limits;
}

Limits x3_limits() { return x5_limits(); }

}  // namespace edgewise::rdk
