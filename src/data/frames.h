#pragma once

#include <optional>

#include "formats/file_bytes.h"
#include "kernels/pixel/frame.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Whether samples that look wrong are used as they are.
enum class Trust { no, yes };

/// A camera's frames, as a file had them.
struct Frames {
  Camera camera;
  Tensor bytes;  ///< A row for each frame.

  int64_t count() const { return bytes.shape()[0]; }
  std::string_view bytes_of(int64_t index) const;
  Frame at(int64_t index) const { return {camera, bytes_of(index)}; }
};

/// Frames that are still in their file.
struct Recording {
  Camera camera;
  FileBytes bytes;

  int64_t count() const { return bytes.size() / camera.frame_bytes(); }
  Frames read(int64_t index) const;
};

/// Opens a raw file of one or more frames, an array of uint8, whose shape may give another size
/// than the camera's, or a .npz file with NV12's planes `y` and `uv`. Null if the port has no
/// camera, or the file holds the input as it is, in `dtype`. Throws an Error if it holds neither.
///
/// An untrusted raw file's content may show another size too. That is taken if none was stated, and
/// is otherwise an Error.
std::optional<Recording> open_recording(const Path& path, const Port& port, DType dtype,
                                        Trust trust);

// A raw file does not state its frames' size, but an image's rows resemble their neighbours.
/// The width of the file's frames, if it plainly is not the camera's.
std::optional<int64_t> other_width_in(const FileBytes& file, const Camera& camera);

/// The height that frames of this width have, if only one of the usual ones fills the file.
std::optional<int64_t> usual_height(int64_t width, int64_t file_size, const Camera& camera);

}  // namespace edgewise
