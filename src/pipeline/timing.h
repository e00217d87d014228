#pragma once

#include "base/latency.h"
#include "data/samples.h"
#include "runtime/engine.h"
#include "runtime/peak.h"

namespace edgewise {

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
