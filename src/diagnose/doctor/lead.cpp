#include "diagnose/doctor/lead.h"

#include <algorithm>
#include <cmath>

namespace edgewise {

Lead::Lead(std::span<const double> ahead, std::span<const double> behind)
    : pairs(std::min(ahead.size(), behind.size())) {
  const auto count = static_cast<double>(pairs);
  double level = 0;
  double squares = 0;
  for (size_t i = 0; i < pairs; ++i) {
    level += ahead[i] / count;
    gain += (ahead[i] - behind[i]) / count;
  }
  for (size_t i = 0; i < pairs; ++i) squares += std::pow(ahead[i] - behind[i] - gain, 2);
  share = level > 0 ? gain / level : 0;
  // The floor keeps a few equal differences from passing for certainty.
  if (pairs > 1) sigmas = gain / std::sqrt((squares + 0.01) / (count - 1) / count);
}

}  // namespace edgewise
