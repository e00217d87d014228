#pragma once

#include "base/latency.h"
#include "runtime/session.h"

namespace edgewise {

/// From a camera's bytes to the results.
struct FrameTime {
  Latency whole;
  double overhead = 0;  ///< Reading and decoding over the network's time; the median of the runs.
};

inline constexpr Camera usual_camera{PixelFormat::nv12, YuvRange::video, Layout::nhwc, 1920, 1080};

/// The image as the camera would give it, at the camera's size.
std::string frame_like(const Frame& image, const Camera& camera);

/// These two are for a model that `takes_one_image`.
FrameTime time_frames(const Program& program, const Frame& frame, int threads, int runs);
/// With as many sessions at once as a video has.
double frames_per_second(const Program& program, const Frame& frame, int threads, int runs);

}  // namespace edgewise
