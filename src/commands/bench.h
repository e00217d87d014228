#pragma once

#include "device/frame_timing.h"
#include "pipeline/runnable.h"
#include "pipeline/timing.h"

namespace edgewise {

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< The first is timed; without any, seeded noise.
  int runs = 50;
  int threads = 1;
  int batch = 1;  ///< The samples of one timed run, which the threads divide among them.
  bool profile = false;
  std::optional<RunDevice> device;
};

struct BenchResult {
  Latency latency;                 ///< From the source model's inputs to all its outputs.
  std::optional<Latency> decoded;  ///< To detections or classes.
  std::optional<FrameTime> frame;  ///< For a bundle that takes one image, or a model with a camera.
  std::optional<RunDevice> device;
  std::string runtime;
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

BenchResult bench_model(const BenchOptions& options, Reporter& reporter);

}  // namespace edgewise
