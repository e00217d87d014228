#pragma once

#include "base/files.h"

// What a file is meant to hold, by its extension.

namespace edgewise {

/// Those that `is_image_file` accepts, for messages.
inline constexpr std::string_view image_formats = "JPEG, PNG, BMP, TIFF, WebP or PNM";

bool is_array_file(const Path& path);
bool is_npz_file(const Path& path);
bool is_image_file(const Path& path);
bool is_unsupported_image_file(const Path& path);
bool is_sound_file(const Path& path);
bool is_frame_file(const Path& path);
bool is_raw_file(const Path& path);  ///< Frames too.
bool is_yaml_file(const Path& path);
bool is_list_file(const Path& path);  ///< A data set's YAML too.

}  // namespace edgewise
