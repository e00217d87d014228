#pragma once

#include "pipeline/runner.h"
#include "runtime/peak.h"

namespace edgewise {

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< The first is timed; without any, seeded noise.
  int runs = 50;
  int threads = 1;
  int batch = 1;  ///< The samples of one timed run, which the threads divide among them.
  bool profile = false;
};

/// In milliseconds of wall time.
struct Latency {
  double median = 0;
  double p90 = 0;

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

/// From a camera's bytes to the results.
struct FrameTime {
  Latency whole;
  double overhead = 0;  ///< Reading and decoding over the network's time; the median of the runs.
};

struct BenchResult {
  Latency latency;                 ///< From the source model's inputs to all its outputs.
  std::optional<Latency> decoded;  ///< To detections or classes.
  std::optional<FrameTime> frame;  ///< For a model whose one input has a camera.
  int runs = 0;
  std::string isa;
  int threads = 0;
  int batch = 0;
  int64_t macs = 0;  ///< Of one sample.
  runtime::Peak peak_gmacs;
  double load_ms = 0;
  std::optional<int64_t> memory_bytes;  ///< By how much loading and running raised the peak.
  int64_t arena_bytes = 0;
  int64_t live_bytes = 0;
  std::vector<LayerTime> layers;  ///< With `profile`, in running order.

  double per_second(const Latency& time) const { return 1000 * batch / time.median; }
};

/// In running order.
std::vector<LayerTime> profile_layers(const runtime::Engine& engine, const Sample& sample,
                                      int threads, int runs,
                                      const std::optional<runtime::Peak>& peak = {});

BenchResult bench_model(const BenchOptions& options, Reporter& reporter);

}  // namespace edgewise
