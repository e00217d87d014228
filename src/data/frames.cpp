#include "data/frames.h"

#include "data/arrays.h"
#include "data/folder.h"

namespace edgewise {
namespace {

Frames frames_of(const Camera& camera, std::string_view bytes) {
  const Shape shape{std::ssize(bytes) / camera.frame_bytes(), camera.frame_bytes()};
  check_shape(shape);
  return {camera, Tensor({DType::uint8, shape, {}}, bytes)};
}

/// The camera whose frames have the last axes of `shape`.
std::optional<Camera> camera_for(const Shape& shape, const Camera& camera) {
  if (shape.rank() < 2) return std::nullopt;
  const auto [outer, middle, inner] = with_rank(shape, max_rank).part(5, max_rank).as<3>();
  if (camera.format == PixelFormat::nv12 || camera.format == PixelFormat::i420) {
    if (middle % 3 != 0 || inner % 2 != 0) return std::nullopt;
    return camera.sized(inner, middle / 3 * 2);
  }
  if (camera.layout == Layout::nchw) {
    return outer == 3 ? std::optional(camera.sized(inner, middle)) : std::nullopt;
  }
  if (inner == camera.pixel_bytes()) return camera.sized(middle, outer);
  // A last axis of 3 or 4 holds colours.
  if (camera.format == PixelFormat::gray && inner > 4) return camera.sized(inner, middle);
  return std::nullopt;
}

[[noreturn]] void fail_to_fit(const Path& path, const std::string& found, const Camera& camera) {
  throw Error(code::input_mismatch,
              cat("`", path, "` has ", found, ", and a frame has ", camera.frame_bytes(),
                  " bytes with ", camera.flags()),
              "state how the frames lie, with --frame-size, --row-stride and --input-layout");
}

Frames from_array(const Tensor& array, const Path& path, const Camera& camera) {
  const Shape& shape = array.shape();
  const bool is_padded =
      camera.row_stride != 0 && shape.rank() > 0 && shape.back() == camera.row_stride;
  const std::optional<Camera> own =
      shape.rank() == 1 || is_padded ? camera : camera_for(shape, camera);
  if (!own || shape.product() == 0 || shape.product() % own->frame_bytes() != 0) {
    fail_to_fit(path, cat("the shape ", shape), camera);
  }
  return frames_of(*own, array.bytes());
}

Frames from_planes(const Tensor& luma, const Tensor& chroma, const Path& path,
                   const Camera& camera) {
  const Shape plane = squeezed(luma.shape());
  if (plane.rank() != 2 || 2 * chroma.elements() != luma.elements() ||
      luma.type().dtype != DType::uint8 || chroma.type().dtype != DType::uint8) {
    throw Error(code::input_mismatch,
                cat("`", path, "` has the planes ", luma.shape(), " and ", chroma.shape(),
                    ", which are not those of one NV12 frame"),
                "save `y` as [H, W] and `uv` as [H/2, W/2, 2], both of uint8");
  }
  return from_array(
      Tensor({DType::uint8, {plane[0] * 3 / 2, plane[1]}, {}}, cat(luma.bytes(), chroma.bytes())),
      path, camera);
}

}  // namespace

std::string_view Frames::bytes_of(int64_t index) const {
  return bytes.bytes().substr(index * camera.frame_bytes(), camera.frame_bytes());
}

std::optional<Frames> read_frames(const Path& path, const Port& port, DType dtype) {
  if (!port.camera) return std::nullopt;
  const Camera& camera = *port.camera;
  if (is_array_file(path)) {
    const std::map<std::string, Tensor> arrays = read_arrays(path);
    if (camera.format == PixelFormat::nv12 && arrays.contains("y") && arrays.contains("uv")) {
      return from_planes(arrays.at("y"), arrays.at("uv"), path, camera);
    }
    const Tensor array = read_array(path, port.name);
    if (array.type().dtype != DType::uint8 || (dtype == DType::uint8 && fits_port(path, port))) {
      return std::nullopt;
    }
    return from_array(array, path, camera);
  }
  if (!is_raw_file(path)) return std::nullopt;
  const std::string bytes = read_file(path);
  const int64_t size = std::ssize(bytes);
  if (size != camera.frame_bytes() && !is_frame_file(path) &&
      size == port.shape.product() * element_size(dtype)) {
    return std::nullopt;
  }
  if (size % camera.frame_bytes() != 0) fail_to_fit(path, counted(size, "byte"), camera);
  return frames_of(camera, bytes);
}

}  // namespace edgewise
