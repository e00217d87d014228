#pragma once

#include "video/video_run.h"

namespace edgewise {

/// Where the frames go with their results drawn in.
struct Annotation {
  Path path;
  Letterer letterer;
  /// Called once the file is complete, which it also is after a failure or Ctrl-C.
  FunctionRef<void()> keep;
};

/// Runs a video to its end, and reports its progress.
VideoSummary play(VideoRun& run, const Description& model, const Annotation* annotation,
                  FunctionRef<void(const VideoFrame&)> deliver, Reporter& reporter);

}  // namespace edgewise
