#pragma once

#include "base/files.h"
#include "kernels/pixel/frame.h"
#include "tensor/tensor.h"

namespace edgewise {

/// A camera's frames, as a file had them.
struct Frames {
  Camera camera;
  Tensor bytes;  ///< A row for each frame.

  int64_t count() const { return bytes.shape()[0]; }
  std::string_view bytes_of(int64_t index) const;
  Frame at(int64_t index) const { return {camera, bytes_of(index)}; }
};

/// Reads a raw file of one or more frames, an array of uint8, whose shape may give another size
/// than the camera's, or a .npz file with NV12's planes `y` and `uv`. Null if the port has no
/// camera, or the file holds the input as it is, in `dtype`. Throws an Error if it holds neither.
std::optional<Frames> read_frames(const Path& path, const Port& port, DType dtype);

}  // namespace edgewise
