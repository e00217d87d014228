#pragma once

#include "data/frames.h"
#include "tasks/cause.h"

namespace edgewise {

/// `bytes` with 128 added to each, or taken away, which is the same.
std::string with_offset_flipped(std::string_view bytes);

/// What the bytes themselves say against the camera that is stated for them.
struct FrameReading {
  Camera camera;        ///< As the frames really are.
  bool offset = false;  ///< They are signed.
  std::vector<Cause> causes = {};

  /// Shows the first of `frames`, read this way.
  void read(const Frames& frames, FunctionRef<void(const Frame&)> visit) const;
};

FrameReading examine_frames(std::span<const Frames> frames);

}  // namespace edgewise
