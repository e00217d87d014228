#include "pipeline/camera_flags.h"

namespace edgewise {
namespace {

Camera with_flags(const Port& port, const CameraFlags& flags, Reporter& reporter) {
  require(flags.format || port.camera, "--input-type is missing");
  const auto [channels, height, width] = port.image_size();
  Camera camera = port.camera.value_or(Camera().sized(width, height));
  if (flags.format && (!port.camera || flags.format != camera.format)) {
    const YuvRange usual = is_subsampled(*flags.format) ? YuvRange::video : YuvRange::full;
    camera = {*flags.format, usual, Layout::nhwc, camera.width, camera.height};
    if (is_yuv(camera.format) && !flags.range) {
      reporter.note("recipe-defaults"_code,
                    cat("assuming --input-range ", usual, " for `", port.name, "`"),
                    "video has luma from 16 to 235, as decoders and OpenCV's I420 give it; full "
                    "has 0 to 255, as JPEG does");
    }
  }
  require(!flags.range || is_yuv(camera.format), "--input-range is for YUV, not ", camera.format);
  if (flags.size) camera = camera.sized(flags.size->width, flags.size->height);
  camera.range = flags.range.value_or(camera.range);
  if (camera.format != PixelFormat::gray) camera.layout = flags.layout.value_or(camera.layout);
  camera.row_stride = flags.row_stride.value_or(camera.row_stride);
  check_camera(camera);
  if (camera.format == PixelFormat::gray && channels > 1) {
    reporter.warn("input-range"_code,
                  cat("`", port.name, "` takes colours, and grey frames fill its channels alike"),
                  "measure what that costs with `edgewise eval`");
  }
  return camera;
}

void apply_to(Port& port, const CameraFlags& flags, Reporter& reporter) try {
  if (!port.preprocessing) {
    throw Error("recipe-unknown"_code,
                cat("frames cannot be converted for `", port.name,
                    "`, because its preprocessing is unknown"),
                "give training's preprocessing, with --color, --mean, --std and --resize");
  }
  port.camera = with_flags(port, flags, reporter);
} catch (const Invalid& cause) {
  throw Error("recipe-invalid"_code,
              cat("cannot take frames for the input `", port.name, "`: ", cause.what()),
              "correct that flag");
}

}  // namespace

void apply_camera_flags(Description& description, const CameraFlags& flags, Reporter& reporter) {
  if (flags.featuremap && flags.any()) {
    throw Error("usage"_code, "--input-type featuremap is a plain tensor, not a frame",
                "leave out --input-range, --input-layout, --frame-size and --row-stride");
  }
  bool takes_images = false;
  for (Port& port : description.inputs) {
    if (flags.featuremap) port.camera.reset();
    if (flags.any() && port.layout) apply_to(port, flags, reporter);
    // A vendor's config may have taken the preprocessing away.
    if (!port.preprocessing) port.camera.reset();
    takes_images = takes_images || port.layout;
  }
  if (flags.any() && !takes_images) {
    throw Error("recipe-invalid"_code,
                "flags describe frames, but no input has the shape of one image",
                "leave them out, or give --input-type featuremap");
  }
}

}  // namespace edgewise
