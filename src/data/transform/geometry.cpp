#include <cmath>

#include "data/transform/resize.h"
#include "data/transform/transformers.h"

namespace edgewise::transform {
namespace {

using Step = Transformer::Step;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }
int64_t truncated(double factor, int64_t side) {
  return static_cast<int64_t>(factor * static_cast<double>(side));
}
int64_t rounded(double factor, int64_t side) {
  return std::lrint(factor * static_cast<double>(side));
}

DType data_type(Call& call) {
  return call.choice("data_type", {"float|float32", "uint8"}) == 0 ? DType::float32 : DType::uint8;
}

Filter opencv_filter(Call& call) {
  return call.choice("interpolation", {"|INTER_LINEAR", "INTER_CUBIC"}) == 0 ? Filter::bilinear
                                                                             : Filter::bicubic;
}

/// With the same side as the shorter one.
ImageSize oriented(ImageSize like, int64_t short_side, int64_t long_side) {
  return like.width <= like.height ? ImageSize{short_side, long_side}
                                   : ImageSize{long_side, short_side};
}

Step center_crop(Call& call) {
  const int64_t side = call.integer("crop_size");
  return [side, dtype = data_type(call)](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    require(side <= std::min(width, height), "an image of ", width, "x", height,
            " is smaller than the crop");
    return {window(x, width / 2 - side / 2, height / 2 - side / 2, {side, side}).converted(dtype)};
  };
}

Step pil_center_crop(Call& call) {
  return [size = call.size("size")](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    return {window(x.converted(DType::uint8), rounded(0.5, width - size.width),
                   rounded(0.5, height - size.height), size)};
  };
}

Step long_side_crop(Call& /*call*/) {
  return [](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    if (height < width) return {window(x, (width - height) / 2, 0, {height, height})};
    // The vendor's tool keeps all rows down to the bottom, so this is no square.
    const int64_t top = (height - width) / 2;
    return {window(x, 0, top, {width, height - top})};
  };
}

Step padded_center_crop(Call& call) {
  const int64_t size = call.integer("image_size", 224);
  return [share = ratio(size, size + call.integer("crop_pad", 32, 0))](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    const int64_t side = truncated(share, std::min(width, height));
    return {window(x, (width - side + 1) / 2, (height - side + 1) / 2, {side, side})};
  };
}

Step pad_resize(Call& call) {
  const ImageSize target = call.size("target_size");
  const auto fill = static_cast<float>(call.number("pad_value", 127));
  const bool centres = call.choice("pad_position", {"boundary", "bottom_right"}) == 0;
  return [=](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    const double factor = std::min(ratio(target.width, width), ratio(target.height, height));
    const ImageSize size{truncated(factor, width), truncated(factor, height)};
    const Tensor padded =
        window(resize_opencv(x, size), centres ? (size.width - target.width) / 2 : 0,
               centres ? (size.height - target.height) / 2 : 0, target, fill);
    return {x.shape()[2] == 1 ? mixed(padded, 2, Mix(3, {1, 0})) : padded};
  };
}

Step pad(Call& call) {
  const int64_t divisor = call.integer("size_divisor", 128);
  return [divisor, target = call.integer("target_size", 512)](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    const double factor = ratio(target, std::max(width, height));
    const ImageSize size{rounded(factor, width), rounded(factor, height)};
    return {window(resize_opencv(x, size).converted(DType::uint8), 0, 0,
                   {round_up(size.width, divisor), round_up(size.height, divisor)})};
  };
}

Step resize(Call& call) {
  const ImageSize size = call.size("target_size");
  const bool by_opencv = call.choice("mode", {"skimage", "opencv"}) == 1;
  const auto order = static_cast<int>(call.integer("method", 1, 0, 5));
  const DType dtype = data_type(call);
  return [=, filter = opencv_filter(call)](const Tensor& x) -> Work {
    if (by_opencv) return {resize_opencv(x, size, filter).converted(dtype)};
    const bool is_image = x.shape().rank() == 3 && (x.shape()[2] == 1 || x.shape()[2] == 3);
    return {(is_image ? resize_skimage(x, size, order) : resize_scipy(x, size)).converted(dtype)};
  };
}

Step pil_resize(Call& call) {
  const std::vector<int64_t> sides = call.sides("size");
  const auto filter = static_cast<Filter>(
      call.choice("interpolation", {"NEAREST|0", "LANCZOS|1", "BILINEAR|2", "BICUBIC|3"}, 2));
  return [=](const Tensor& x) -> Work {
    if (sides.size() == 2) return {resize_pillow(x, {sides[1], sides[0]}, filter)};
    const ImageSize size = size_of(x);
    const auto [shorter, longer] = std::minmax(size.width, size.height);
    return {resize_pillow(x, oriented(size, sides[0], sides[0] * longer / shorter), filter)};
  };
}

Step short_long_resize(Call& call) {
  const int64_t short_size = call.integer("short_size");
  const int64_t long_size = call.integer("long_size");
  return [=, gives_info = call.flag("include_im", true)](const Tensor& x) {
    const ImageSize size = size_of(x);
    const auto [shorter, longer] = std::minmax(size.width, size.height);
    double factor = ratio(short_size, shorter);
    if (rounded(factor, longer) > long_size) factor = ratio(long_size, longer);
    Work work{zoom_opencv(x, factor)};
    const std::array info{static_cast<float>(work.values.shape()[0]),
                          static_cast<float>(work.values.shape()[1]), static_cast<float>(factor)};
    if (gives_info) work.info = Tensor::floats({3}, info);
    return work;
  };
}

Step short_side_resize(Call& call) {
  const int64_t side = call.integer("short_size");
  const DType dtype = data_type(call);
  return [=, filter = opencv_filter(call)](const Tensor& x) -> Work {
    const ImageSize size = size_of(x);
    const auto [shorter, longer] = std::minmax(size.width, size.height);
    return {resize_opencv(x, oriented(size, side, truncated(ratio(longer, shorter), side)), filter)
                .converted(dtype)};
  };
}

Step warp_affine(Call& call) {
  const ImageSize target = call.size("input_shape");
  const double scale = call.number("scale");
  require(scale > 0 && scale <= UINT16_MAX, "`scale` cannot be ", scale);
  return [=](const Tensor& x) -> Work {
    const auto [width, height] = size_of(x);
    const double factor = ratio(target.width, std::max(width, height));
    const auto shift = [&](int64_t side, int64_t target_side) {
      return ratio(target_side, 2) - factor * ratio(truncated(scale, side), 2);
    };
    return {
        warp_opencv(x, target, factor, {shift(width, target.width), shift(height, target.height)})
            .converted(DType::float32)};
  };
}

constexpr std::array<Transformer, 11> on_geometry{{
    {"CenterCrop", center_crop},
    {"PILCenterCrop", pil_center_crop},
    {"LongSideCrop", long_side_crop},
    {"PaddedCenterCrop", padded_center_crop},
    {"PadResize", pad_resize},
    {"Pad", pad},
    {"Resize", resize},
    {"PILResize", pil_resize},
    {"ShortLongResize", short_long_resize},
    {"ShortSideResize", short_side_resize},
    {"WarpAffine", warp_affine},
}};

}  // namespace

std::span<const Transformer> geometry_transformers() { return on_geometry; }

}  // namespace edgewise::transform
