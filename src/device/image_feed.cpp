#include "device/image_feed.h"

namespace edgewise {
namespace {

/// An input that takes the pixels as they are, in that size.
Port pixel_port(Preprocessing preprocessing, ImageSize size, Color color, Layout layout) {
  preprocessing.color = color;
  preprocessing.mean = {0};
  preprocessing.deviation = {1};
  const Shape planar{1, 3, size.height, size.width};
  return {{},
          layout == Layout::nchw ? planar : permute(planar, nchw_to_nhwc()),
          {},
          layout,
          std::move(preprocessing)};
}

bool holds_plain_bytes(const NativeTensor& plane) {
  return element_size(plane.element) == 1 && plane.scale(0) == 1 && plane.zero_point(0) == 0;
}

ImageSize size_of(const Port& port) { return {port.image_size()[2], port.image_size()[1]}; }

}  // namespace

Camera camera_of(const DeviceTensor& input) {
  const DeviceImage& image = input.image.value();
  const Layout layout = input.layout.value_or(Layout::nchw);
  auto [items, channels, height, width] = as_nchw(input.shape, layout).as<4>();
  // With its channels last, such a frame's shape counts two rows as one.
  const bool is_planar_yuv = image.format == PixelFormat::nv12 || image.format == PixelFormat::i420;
  if (is_planar_yuv && layout == Layout::nhwc) height *= 2;
  Camera camera = Camera{image.format, image.range.value_or(YuvRange::video)}.sized(width, height);
  if (camera.may_be_planar()) camera.layout = layout;
  check_camera(camera);
  return camera;
}

ImageFeed::ImageFeed(const Port& port, const DeviceTensor& input, std::vector<NativeTensor> planes)
    : camera_(camera_of(input)),
      is_signed_(input.dtype == name_of(DType::int8)),
      is_direct_(camera_.format <= PixelFormat::bgr && !is_signed_ &&
                 size_of(port) == ImageSize{camera_.width, camera_.height}),
      planes_(std::move(planes)),
      resizer_(
          pixel_port(port.preprocessing.value(), size_of(port),
                     is_direct_ && camera_.format == PixelFormat::bgr ? Color::bgr : Color::rgb,
                     is_direct_ ? camera_.layout : Layout::nchw),
          DType::uint8),
      bytes_(camera_.frame_bytes()) {
  if (const ImageSize size{camera_.width, camera_.height}; size != size_of(port)) {
    stretcher_.emplace(pixel_port({}, size, Color::rgb, Layout::nchw), DType::uint8);
  }
  int64_t elements = 0;
  for (NativeTensor& plane : planes_) {
    if (plane.shape.rank() == 4) plane.shape[0] = 1;  // Of the chip's own batch.
    elements += plane.shape.product();
  }
  require(elements == camera_.frame_bytes(), "`", input.name, "` takes ", elements,
          " values, and its frames have ", camera_.frame_bytes());
  const NativeTensor& first = planes_[0];
  if (is_direct_ && holds_plain_bytes(first) && first.shape.rank() == 4 && first.lanes == 0) {
    const Strides strides = as_nchw(first.strides, camera_.layout);
    is_in_place_ =
        camera_.layout == Layout::nchw ? strides[3] == 1 : strides[1] == 1 && strides[3] == 3;
    if (is_in_place_) resizer_.redirect({reinterpret_cast<uint8_t*>(first.data), strides});
  } else if (is_yuv(camera_.format) && !stretcher_) {
    const Shape planar{1, 3, camera_.height, camera_.width};
    yuv_.resize(planar.product());
    resizer_.redirect({reinterpret_cast<uint8_t*>(yuv_.data()), dense_strides(planar),
                       rgb_to_yuv(camera_.range)});
  }
}

Frame ImageFeed::frame_of(const Tensor& pixels) {
  const Camera planar{PixelFormat::rgb, YuvRange::video, Layout::nchw};
  return {planar.sized(pixels.shape()[3], pixels.shape()[2]), pixels.bytes()};
}

void ImageFeed::resize_and_write(const Frame& frame) {
  const Tensor& pixels = resizer_.read(frame);
  if (is_in_place_) return;
  if (is_direct_) return store(pixels.view().data());
  const Camera planar{PixelFormat::yuv444, camera_.range, Layout::nchw, camera_.width,
                      camera_.height};
  write(yuv_.empty() ? frame_of(pixels) : Frame(planar, yuv_));
}

void ImageFeed::write(const Frame& frame) {
  if (is_in_place_) resizer_.forget();
  capture(stretcher_ ? frame_of(stretcher_->read(frame)) : frame, camera_, bytes_);
  if (is_signed_) {
    for (std::byte& byte : bytes_) byte ^= std::byte{0x80};
  }
  store(bytes_.data());
}

void ImageFeed::store(const std::byte* bytes) const {
  for (const NativeTensor& plane : planes_) {
    const auto* first = reinterpret_cast<const uint8_t*>(bytes);
    const int64_t count = plane.shape.product();
    if (holds_plain_bytes(plane)) {
      plane.write_stored(bytes);
    } else {
      plane.write(std::vector<float>(first, first + count).data());
    }
    bytes += count;
  }
}

}  // namespace edgewise
