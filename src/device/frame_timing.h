#pragma once

#include "base/latency.h"
#include "runtime/session.h"

namespace edgewise {

/// From a camera's bytes to the results.
struct FrameTime {
  Latency whole;
  double overhead = 0;  ///< Reading and decoding over the network's time; the median of the runs.
  double frames_per_second = 0;  ///< With as many sessions at once as a video has.
};

/// The input's own, without padding, or else what most cameras give.
Camera camera_to_time(const Port& input);

/// The image as the camera would give it, at the camera's size.
std::string frame_like(const Frame& image, const Camera& camera);

/// For a model that `takes_one_image`.
FrameTime time_frames(const Program& program, const Frame& frame, int threads, int runs);

}  // namespace edgewise
