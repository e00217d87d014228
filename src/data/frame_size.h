#pragma once

#include <optional>

#include "formats/file_bytes.h"
#include "tensor/camera.h"

// A raw file does not state its frames' size, but an image's rows resemble their neighbours.

namespace edgewise {

/// The width of the file's frames, if it plainly is not the camera's.
std::optional<int64_t> other_width_in(const FileBytes& file, const Camera& camera);

/// The height that frames of this width have, if only one of the usual ones fills the file.
std::optional<int64_t> usual_height(int64_t width, int64_t file_size, const Camera& camera);

}  // namespace edgewise
