#include "base/latency.h"

#include <algorithm>

namespace edgewise {

Latency summarize(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const size_t count = times.size();
  return {(times[(count - 1) / 2] + times[count / 2]) / 2, times[(9 * count - 1) / 10]};
}

Latency measure(int runs, FunctionRef<void()> work) {
  constexpr int warm_up_runs = 2;
  for (int run = 0; run < warm_up_runs; ++run) work();
  std::vector<double> times;
  while (std::ssize(times) < runs) {
    const Clock::time_point start = Clock::now();
    work();
    times.push_back(milliseconds_since(start));
  }
  return summarize(std::move(times));
}

}  // namespace edgewise
