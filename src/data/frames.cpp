#include "data/frames.h"

#include "data/arrays.h"
#include "data/file_types.h"

namespace edgewise {
namespace {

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
  throw Error("input-mismatch"_code,
              cat("`", path, "` has ", found, ", and a frame has ", camera.frame_bytes(),
                  " bytes with ", camera.flags()),
              "describe the frames with --frame-size, --row-stride and --input-layout");
}

Recording from_array(const Shape& shape, FileBytes bytes, const Path& path, const Camera& camera) {
  const bool is_padded =
      camera.row_stride != 0 && shape.rank() > 0 && shape.back() == camera.row_stride;
  const std::optional<Camera> own =
      shape.rank() == 1 || is_padded ? camera : camera_for(shape, camera);
  if (!own || bytes.size() == 0 || bytes.size() % own->frame_bytes() != 0) {
    fail_to_fit(path, cat("the shape ", shape), camera);
  }
  return {*own, std::move(bytes)};
}

Recording from_planes(const ArrayFile& luma, const ArrayFile& chroma, const Camera& camera) {
  const Shape plane = squeezed(luma.shape());
  if (plane.rank() != 2 || 2 * chroma.elements() != luma.elements() ||
      luma.dtype() != DType::uint8 || chroma.dtype() != DType::uint8) {
    throw Error("input-mismatch"_code,
                cat("`", luma.path(), "` has the planes ", luma.shape(), " and ", chroma.shape(),
                    ", which are not those of one NV12 frame"),
                "save `y` as [H, W] and `uv` as [H/2, W/2, 2], both of uint8");
  }
  return from_array({plane[0] * 3 / 2, plane[1]},
                    FileBytes::in_memory(luma.bytes().read() + chroma.bytes().read()), luma.path(),
                    camera);
}

Recording from_raw_file(FileBytes bytes, const Path& path, const Port& port, Trust trust) {
  const Camera& camera = port.camera.value();
  const auto [channels, height, width] = port.image_size();
  const bool is_stated = camera != camera.sized(width, height);
  const bool fits = bytes.size() % camera.frame_bytes() == 0;
  if (!is_stated && bytes.size() == camera.frame_bytes()) return {camera, std::move(bytes)};
  const std::optional<int64_t> seen =
      trust == Trust::no ? other_width_in(bytes, camera) : std::nullopt;
  if (!seen) {
    if (!fits) fail_to_fit(path, counted(bytes.size(), "byte"), camera);
    return {camera, std::move(bytes)};
  }
  const std::optional<int64_t> usual = usual_height(*seen, bytes.size(), camera);
  if (usual && !is_stated) return {camera.sized(*seen, *usual), std::move(bytes)};
  throw Error("input-mismatch"_code,
              cat("the rows in `", path, "` are ", *seen, " pixels long, and frames are read with ",
                  camera.flags()),
              cat("give --frame-size ", *seen, "x", usual ? cat(*usual) : "HEIGHT",
                  ", or --row-stride if rows are padded"));
}

}  // namespace

std::string_view Frames::bytes_of(int64_t index) const {
  return bytes.bytes().substr(index * camera.frame_bytes(), camera.frame_bytes());
}

Frames Recording::read(int64_t index) const {
  const int64_t size = camera.frame_bytes();
  Frames one{camera, Tensor(Type{DType::uint8, {1, size}, {}})};
  bytes.part(index * size, size).copy_to(one.bytes.mutable_view().as<char>());
  return one;
}

std::optional<Recording> open_recording(const Path& path, const Port& port, DType dtype,
                                        Trust trust) {
  if (!port.camera) return std::nullopt;
  const Camera& camera = *port.camera;
  if (is_array_file(path)) {
    if (camera.format == PixelFormat::nv12 && is_npz_file(path)) {
      const std::map<std::string, ArrayFile> arrays = ArrayFile::all_in(path);
      if (arrays.contains("y") && arrays.contains("uv")) {
        return from_planes(arrays.at("y"), arrays.at("uv"), camera);
      }
    }
    const ArrayFile array(path, port.name);
    if (array.dtype() != DType::uint8 || (dtype == DType::uint8 && fits_port(array, port))) {
      return std::nullopt;
    }
    return from_array(array.shape(), array.bytes(), path, camera);
  }
  if (!is_raw_file(path)) return std::nullopt;
  FileBytes bytes(path);
  if (bytes.size() != camera.frame_bytes() && !is_frame_file(path) &&
      bytes.size() == port.shape.product() * element_size(dtype)) {
    return std::nullopt;
  }
  return from_raw_file(std::move(bytes), path, port, trust);
}

}  // namespace edgewise
