#pragma once

#include "flow/runner.h"

namespace edgewise {

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< The first is timed; without any, seeded noise.
  int runs = 50;
  int threads = 1;
  bool profile = false;
};

/// In milliseconds of wall time.
struct Latency {
  double median = 0;
  double p90 = 0;

  double per_second() const { return 1000 / median; }

  static void fields(auto& self, auto&& field) {
    field("median", self.median);
    field("p90", self.p90);
  }
};

struct LayerTime {
  std::string node;
  std::string op;
  Shape shape;  ///< Of its output, as stored.
  int64_t macs = 0;
  double median_ms = 0;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("op", self.op);
    field("shape", self.shape);
    field("macs", self.macs);
    field("median_ms", self.median_ms);
  }
};

struct BenchResult {
  Latency latency;                 ///< From the source model's inputs to all its outputs.
  std::optional<Latency> decoded;  ///< To detections or classes.
  int runs = 0;
  std::string isa;
  int threads = 0;
  std::vector<LayerTime> layers;  ///< With `profile`, in running order.
};

BenchResult bench_model(const BenchOptions& options, Reporter& reporter);

}  // namespace edgewise
