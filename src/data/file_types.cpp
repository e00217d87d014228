#include "data/file_types.h"

#include <algorithm>

#include "base/text.h"

namespace edgewise {
namespace {

bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions) {
  return contains(extensions, lowercase(path.extension().string()));
}

}  // namespace

bool is_array_file(const Path& path) { return has_extension(path, {".npy", ".npz"}); }
bool is_npz_file(const Path& path) { return has_extension(path, {".npz"}); }
bool is_image_file(const Path& path) {
  return has_extension(path, {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".dib",
                              ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm", ".pnm"});
}
bool is_unsupported_image_file(const Path& path) {
  return has_extension(
      path, {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".dng", ".exr", ".pfm", ".pam"});
}
bool is_sound_file(const Path& path) { return has_extension(path, {".wav", ".wave", ".flac"}); }
bool is_frame_file(const Path& path) {
  return has_extension(path, {".yuv", ".nv12", ".i420", ".yuy2", ".yuyv"});
}
bool is_raw_file(const Path& path) {
  return has_extension(path, {".bin", ".raw"}) || is_frame_file(path);
}
bool is_yaml_file(const Path& path) { return has_extension(path, {".yaml", ".yml"}); }
bool is_list_file(const Path& path) {
  return has_extension(path, {".txt", ".lst", ".list"}) || is_yaml_file(path);
}

}  // namespace edgewise
