#include "data/transform/primitives.h"
#include "data/transform/transformers.h"

namespace edgewise::transform {
namespace {

using Step = Transformer::Step;
using enum Color;

/// The vendor's three-digit forms of BT.601, and OpenCV's integer form of its video range.
enum class Coding { luma, full, video, opencv };

Mix matrix_of(Coding coding, Color order, double offset) {
  Mix rows{{0.299, 0.587, 0.114, 0}, {-0.169, -0.331, 0.5, 128}, {0.5, -0.419, -0.081, 128}};
  if (coding == Coding::luma) rows.resize(1);
  if (coding == Coding::video) {
    rows = {{0.257, 0.504, 0.098, 16}, {-0.148, -0.291, 0.439, 128}, {0.439, -0.368, -0.071, 128}};
  }
  if (coding == Coding::opencv) {
    rows = {{269484, 528482, 102760, 16.5},
            {-155188, -305135, 460324, 128.5},
            {460324, -385875, -74448, 128.5}};
  }
  for (std::vector<double>& row : rows) {
    for (int c = 0; c < 3 && coding == Coding::opencv; ++c) row[c] /= 1 << 20;
    if (order == bgr) std::swap(row[0], row[2]);
    row[3] += offset;
  }
  return rows;
}

int channel_axis(Call& call) { return call.choice("data_format", {"CHW", "HWC"}) == 0 ? 0 : 2; }

Step scaling(double gain, double offset) {
  return [=](const Tensor& x) -> Work { return {affine(x, gain, offset)}; };
}

Step add(Call& call) { return scaling(1, call.number("value")); }
Step scale(Call& call) { return scaling(call.number("scale_value"), 0); }

Step normalize(Call& call) {
  const double deviation = call.number("std");
  require(deviation != 0, "`std` cannot be 0");
  return scaling(1 / deviation, 0);
}

Step mean(Call& call) {
  const std::vector<double> means = call.numbers("means");
  const int axis = channel_axis(call);
  if (means.size() == 1) return scaling(1, -means[0]);
  Mix rows(means.size(), std::vector<double>(means.size() + 1));
  for (size_t c = 0; c < means.size(); ++c) {
    rows[c][c] = 1;
    rows[c].back() = -means[c];
  }
  return [=](const Tensor& x) -> Work { return {mixed(x, axis, rows)}; };
}

Step turning(const Permutation& order) {
  return [=](const Tensor& x) -> Work { return {transposed(x, order)}; };
}

Step transpose(Call& call) {
  Permutation order;
  for (const double axis : call.numbers("order")) {
    require(axis >= 0 && axis < max_rank && axis == static_cast<int>(axis), axis,
            " is not an axis");
    order.push_back(static_cast<int64_t>(axis));
  }
  check_permutation(order, order.rank());
  return turning(order);
}

Step hwc_to_chw(Call& /*call*/) { return turning({2, 0, 1}); }
Step chw_to_hwc(Call& /*call*/) { return turning({1, 2, 0}); }

Step swap_channels(Call& call) {
  return [axis = channel_axis(call)](const Tensor& x) -> Work {
    return {mixed(x, axis, {{0, 0, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}).converted(x.type().dtype)};
  };
}

Step reduce_channel(Call& call) {
  return [axis = channel_axis(call)](const Tensor& x) -> Work {
    const int64_t channels = x.shape()[axis];
    require(channels > 0 && channels <= 4, "the shape ", x.shape(), " is not ",
            axis == 0 ? "CHW" : "HWC");
    std::vector<double> first(channels + 1);
    first[0] = 1;
    return {mixed(x, axis, {first}).converted(x.type().dtype)};
  };
}

template <Color Order, Coding To, int Offset = 0>
Step recode(Call& call) {
  return [axis = channel_axis(call)](const Tensor& x) -> Work {
    return {mixed(x, axis, matrix_of(To, Order, Offset))};
  };
}

Tensor nv12_by_opencv(const Tensor& image, Color order) {
  return subsampled(
      mixed(image.converted(DType::uint8), 2, matrix_of(Coding::opencv, order, 0), true));
}

Step yuv(Call& call) {
  const Color order = call.choice("color_sequence", {"RGB", "BGR"}) == 0 ? rgb : bgr;
  return [=](const Tensor& x) -> Work {
    const Tensor reals = x.converted(DType::float32);
    for (const float value : reals.values<float>()) {
      require(value >= 0 && value < 256, "it takes pixels of 0..255, not ", value);
    }
    return {upsampled(nv12_by_opencv(x, order), size_of(x)).converted(DType::float32)};
  };
}

template <Color Order>
Step to_nv12(Call& call) {
  const int axis = channel_axis(call);
  const bool by_opencv = call.choice("cvt_mode", {"rgb_calc", "opencv"}) == 1;
  return [=](const Tensor& x) -> Work {
    const Tensor image = axis == 0 ? transposed(x, {1, 2, 0}) : x;
    require(image.shape().rank() == 3 && image.shape()[2] == 3, "it takes 3 channels as ",
            axis == 0 ? "CHW" : "HWC", ", not the shape ", x.shape());
    if (!by_opencv) return {subsampled(mixed(image, 2, matrix_of(Coding::full, Order, 0)))};
    const Tensor frame = nv12_by_opencv(image, Order);
    return {frame.reshaped({frame.elements()})};
  };
}

Step nv12_to_yuv444(Call& call) {
  const ImageSize size = call.size("target_size");
  const bool planar = call.choice("yuv444_output_layout", {"HWC", "CHW"}) == 1;
  return [=](const Tensor& x) -> Work {
    return {planar ? transposed(upsampled(x, size), {2, 0, 1}) : upsampled(x, size)};
  };
}

template <DType To>
Step cast(Call& /*call*/) {
  return [](const Tensor& x) -> Work { return {x.converted(DType::float32).converted(To)}; };
}

constexpr std::array<Transformer, 25> on_values{{
    {"Add", add},
    {"Mean", mean},
    {"Scale", scale},
    {"Normalize", normalize},
    {"Transpose", transpose},
    {"HWC2CHW", hwc_to_chw},
    {"CHW2HWC", chw_to_hwc},
    {"BGR2RGB", swap_channels, Effect::swaps_channels},
    {"RGB2BGR", swap_channels, Effect::swaps_channels},
    {"RGB2GRAY", recode<rgb, Coding::luma>},
    {"BGR2GRAY", recode<bgr, Coding::luma>},
    {"RGB2GRAY_128", recode<rgb, Coding::luma, -128>},
    {"RGB2YUV444", recode<rgb, Coding::full>, Effect::recodes},
    {"BGR2YUV444", recode<bgr, Coding::full>, Effect::recodes},
    {"RGB2YUV444_128", recode<rgb, Coding::full, -128>, Effect::recodes},
    {"BGR2YUV444_128", recode<bgr, Coding::full, -128>, Effect::recodes},
    {"RGB2YUVBT601VIDEO", recode<rgb, Coding::video, -128>, Effect::recodes},
    {"BGR2YUVBT601VIDEO", recode<bgr, Coding::video, -128>, Effect::recodes},
    {"YUV", yuv, Effect::recodes},
    {"ReduceChannel", reduce_channel},
    {"RGB2NV12", to_nv12<rgb>, Effect::recodes},
    {"BGR2NV12", to_nv12<bgr>, Effect::recodes},
    {"NV12ToYUV444", nv12_to_yuv444, Effect::recodes},
    {"F32ToS8", cast<DType::int8>},
    {"F32ToU8", cast<DType::uint8>},
}};

}  // namespace

std::span<const Transformer> value_transformers() { return on_values; }

}  // namespace edgewise::transform
