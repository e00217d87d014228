#pragma once

#include "video/source.h"

namespace edgewise {

/// Writes an MP4 through ffmpeg. Methods throw an Error.
class VideoWriter {
 public:
  /// For frames like `first`. With `keeps_time`, a frame is repeated for those that were dropped.
  VideoWriter(const Path& path, const VideoFrame& first, double rate, bool keeps_time);

  void add(VideoFrame& frame);
  /// Only then can the file be played.
  void finish();

 private:
  double rate_;
  bool keeps_time_;
  int64_t count_ = 0;
  std::optional<Spawned> process_;
  Descriptor socket_;  ///< Frames go in, and complaints come out.
};

}  // namespace edgewise
