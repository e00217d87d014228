#include "targets/rdk/chips.h"

#include "targets/rdk/limits.h"
#include "targets/rdk/pack.h"

namespace edgewise::rdk {

std::vector<Chip> chips() {
  constexpr Scheme scheme{.symmetric_activations = true};
  return {{"rdk-x3", Vendor::rdk, {"bernoulli2"}, scheme, x3_limits(), pack},
          {"rdk-x5", Vendor::rdk, {"bayes-e"}, scheme, x5_limits(), pack},
          {"rdk-s100", Vendor::rdk, {"nash-e", "nash-m"}, scheme, s100_limits(), pack}};
}

}  // namespace edgewise::rdk
