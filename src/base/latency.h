#pragma once

#include <chrono>
#include <vector>

#include "base/function_ref.h"

namespace edgewise {

using Clock = std::chrono::steady_clock;

inline double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// In milliseconds of wall time.
struct Latency {
  double median = 0;
  double p90 = 0;

  static void fields(auto& self, auto&& field) {
    field("median", self.median);
    field("p90", self.p90);
  }
};

Latency summarize(std::vector<double> times);

/// After warming up.
Latency measure(int runs, FunctionRef<void()> work);

}  // namespace edgewise
