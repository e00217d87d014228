#include "formats/tflite/forms.h"

#include <cmath>

#include "onnx_ops/conversion.h"

namespace edgewise::tflite_format {
namespace {

bool samples_alike(const Resize& resize, Coordinates coordinates, int axis, int64_t from) {
  const int64_t to = resize.sizes[axis];
  if (resize.interpolation == Interpolation::nearest) {
    const Integers cells = nearest_cells(coordinates, from, to);
    for (int64_t i = 0; i < to; ++i) {
      if (resize.taps(axis, i, from).index[0] != cells[i]) return false;
    }
    return true;
  }
  Resize theirs = resize;
  theirs.coordinates = coordinates;
  theirs.scales[axis] = static_cast<float>(to) / static_cast<float>(from);
  const auto last = static_cast<float>(from - 1);
  for (int64_t i = 0; i < to; ++i) {
    const auto place = [&](const Resize& r) {
      return std::clamp(r.source(axis, static_cast<float>(i), last), 0.0F, last);
    };
    if (std::abs(place(resize) - place(theirs)) > 1e-6F * (1 + last)) return false;
  }
  return true;
}

}  // namespace

Slide padded_to_same(Slide slide, int64_t size) {
  slide.check();
  const int64_t reach = (ceil_div(size, slide.stride) - 1) * slide.stride + slide.extent();
  const int32_t total = onnx_format::small_integer(std::max<int64_t>(reach - size, 0));
  slide.pad_before = total / 2;
  slide.pad_after = total - slide.pad_before;
  return slide;
}

Window with_overhang(const Pool& pool, int64_t height, int64_t width) {
  const auto widened = [&](Slide slide, int64_t size) {
    const int64_t reach = (pool.positions(slide, size) - 1) * slide.stride + slide.extent();
    slide.pad_after = static_cast<int32_t>(std::max<int64_t>(reach - size - slide.pad_before, 0));
    return slide;
  };
  return {widened(pool.window.y, height), widened(pool.window.x, width)};
}

std::optional<Border> border_of(const Window& window, int64_t height, int64_t width) {
  const auto alike = [](const Slide& ours, const Slide& theirs, int64_t size) {
    return ours.pad_before == theirs.pad_before && theirs.padded(size) >= theirs.extent() &&
           ours.positions(size) == theirs.positions(size);
  };
  const auto bare = [](const Slide& s) { return Slide{s.kernel, s.stride, s.dilation}; };
  const auto& [y, x] = window;
  if (alike(y, bare(y), height) && alike(x, bare(x), width)) return Border::valid;
  if (alike(y, padded_to_same(y, height), height) && alike(x, padded_to_same(x, width), width)) {
    return Border::same;
  }
  return std::nullopt;
}

Integers nearest_cells(Coordinates coordinates, int64_t from, int64_t to) {
  const bool corners = coordinates == Coordinates::align_corners;
  const int64_t ends = corners && to > 1 ? 1 : 0;
  const float step = static_cast<float>(from - ends) / static_cast<float>(to - ends);
  const float offset = coordinates == Coordinates::tf_half_pixel_for_nn ? 0.5F : 0;
  Integers cells(to);
  for (int64_t i = 0; i < to; ++i) {
    const float at = (static_cast<float>(i) + offset) * step;
    cells[i] = std::min(static_cast<int64_t>(corners ? std::round(at) : at), from - 1);
  }
  return cells;
}

std::optional<Coordinates> coordinates_of(const Resize& resize, int64_t height, int64_t width) {
  if (resize.interpolation == Interpolation::cubic) return std::nullopt;
  const Coordinates centres = resize.interpolation == Interpolation::nearest
                                  ? Coordinates::tf_half_pixel_for_nn
                                  : Coordinates::half_pixel;
  for (const Coordinates mode : {Coordinates::asymmetric, centres, Coordinates::align_corners}) {
    if (samples_alike(resize, mode, 0, height) && samples_alike(resize, mode, 1, width)) {
      return mode;
    }
  }
  return std::nullopt;
}

}  // namespace edgewise::tflite_format
