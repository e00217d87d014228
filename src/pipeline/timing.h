#pragma once

#include <chrono>
#include "data/samples.h"
#include "runtime/engine.h"
#include "runtime/peak.h"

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

struct LayerTime {
  std::string node;
  std::string op;
  Shape shape;  ///< Of its output, as stored.
  int64_t macs = 0;
  double median_ms = 0;
  std::string kernel;
  /// Winograd's method can exceed 1, because it leaves multiplications out.
  double peak_share = 0;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("op", self.op);
    field("shape", self.shape);
    field("macs", self.macs);
    field("median_ms", self.median_ms);
    field("kernel", self.kernel);
    field("peak_share", self.peak_share);
  }
};

/// In running order.
std::vector<LayerTime> profile_layers(const runtime::Engine& engine, const Sample& sample,
                                      int threads, int runs,
                                      const std::optional<runtime::Peak>& peak = {});

}  // namespace edgewise
