#include "runtime/peak.h"

#include <algorithm>
#include <chrono>

namespace edgewise::runtime {
namespace {

double peak_of(const kernels::ProductKernel& kernel) {
  using Clock = std::chrono::steady_clock;
  constexpr int attempts = 10;
  constexpr int64_t rounds = 50'000;
  double best = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Clock::time_point start = Clock::now();
    const auto macs = static_cast<double>(kernel.exercise(rounds));
    best = std::max(best,
                    macs / std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace

Peak measure_peak(const kernels::KernelSet& kernels) {
  return {std::max(peak_of(kernels.int8_product), peak_of(kernels.pair_safe_product)),
          peak_of(kernels.float_product)};
}

}  // namespace edgewise::runtime
