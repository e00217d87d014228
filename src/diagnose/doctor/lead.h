#pragma once

#include <span>

namespace edgewise {

/// How a series of scores exceeds another for the same images.
struct Lead {
  /// Takes as many pairs as both have.
  Lead(std::span<const double> ahead, std::span<const double> behind);

  size_t pairs = 0;
  double gain = 0;    ///< The mean difference.
  double share = 0;   ///< That over the leader's mean.
  double sigmas = 0;  ///< That over its standard error.
};

}  // namespace edgewise
