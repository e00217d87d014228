#include "data/transform/resize.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "ir/ops/resize.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise::transform {
namespace {

void check_size(ImageSize size, const Tensor& image) {
  size_of(image);
  require(size.width > 0 && size.height > 0, "the result would be ", size.width, "x", size.height);
  check_shape({size.height, size.width, image.shape()[2]});
}

/// The weights of the pixels from `first` on, which are mirrored beyond the edges.
struct Taps {
  int64_t first = 0;
  std::vector<double> weights;
};

/// Of the pixels within `reach` of `centre`. They add up to 1.
Taps taps_around(double centre, double reach, FunctionRef<double(double distance)> kernel,
                 int64_t lowest = INT64_MIN, int64_t highest = INT64_MAX) {
  Taps taps{std::max(static_cast<int64_t>(std::floor(centre - reach)) + 1, lowest), {}};
  double total = 0;
  for (int64_t at = taps.first; at <= highest && static_cast<double>(at) <= centre + reach; ++at) {
    total += taps.weights.emplace_back(kernel(std::abs(static_cast<double>(at) - centre)));
  }
  for (double& weight : taps.weights) weight /= total;
  return taps;
}

int64_t mirrored(int64_t at, int64_t size) {
  const int64_t period = std::max<int64_t>(2 * size - 2, 1);
  at = std::abs(at) % period;
  return at < size ? at : period - at;
}

/// Makes `count` positions along axis 0 or 1 of a float image.
Tensor filtered(const Tensor& image, int axis, int64_t count,
                FunctionRef<Taps(double position)> taps_at, bool rounds = false) {
  Shape shape = image.shape();
  const int64_t size = std::exchange(shape[axis], count);
  const int64_t run = shape.part(axis + 1, 3).product();
  check_shape(shape);
  Tensor result(Type::float32(shape));
  const std::span<const float> from = image.values<float>();
  const std::span<float> to = result.mutable_values<float>();
  std::vector<double> sums(run);
  for (int64_t position = 0; position < count; ++position) {
    const auto [first, weights] = taps_at(static_cast<double>(position));
    for (int64_t line = 0; line < shape.part(0, axis).product(); ++line) {
      std::fill(sums.begin(), sums.end(), 0);
      for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
        const float* values = &from[(line * size + mirrored(first + tap, size)) * run];
        for (int64_t i = 0; i < run; ++i) sums[i] += weights[tap] * values[i];
      }
      for (int64_t i = 0; i < run; ++i) {
        to[(line * count + position) * run + i] = static_cast<float>(
            rounds ? std::clamp(std::floor(sums[i] + 0.5), 0.0, 255.0) : sums[i]);
      }
    }
  }
  return result;
}

/// Resamples both axes with `taps_at(axis, position)`. Bytes are rounded once, and stay bytes.
Tensor resampled(const Tensor& image, ImageSize size, FunctionRef<Taps(int, double)> taps_at) {
  check_size(size, image);
  const bool is_bytes = image.type().dtype == DType::uint8;
  const Tensor rows = filtered(image.converted(DType::float32), 0, size.height,
                               [&](double position) { return taps_at(0, position); });
  const Tensor all = filtered(
      rows, 1, size.width, [&](double position) { return taps_at(1, position); }, is_bytes);
  return is_bytes ? all.converted(DType::uint8) : all;
}

/// Beyond the edges, the outermost pixel is repeated.
Taps opencv_taps(double position, double ratio, int64_t size, Filter filter) {
  const Taps free =
      taps_around((position + 0.5) * ratio - 0.5, filter == Filter::bicubic ? 2 : 1, [&](double x) {
        return filter == Filter::bicubic ? cubic_weight(static_cast<float>(x), -0.75F) : 1 - x;
      });
  const auto inside = [&](int64_t tap) {
    return std::clamp<int64_t>(free.first + tap, 0, size - 1);
  };
  Taps taps{inside(0), std::vector<double>(free.weights.size())};
  for (int64_t tap = 0; tap < std::ssize(free.weights); ++tap) {
    taps.weights[inside(tap) - taps.first] += free.weights[tap];
  }
  return taps;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / std::numbers::pi / x; }

double pillow_kernel(Filter filter, double x) {
  if (filter == Filter::lanczos) return sinc(x) * sinc(x / 3);
  if (filter == Filter::bilinear) return 1 - x;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * -0.5;
}

Tensor pillow_pass(const Tensor& image, int axis, int64_t count, Filter filter, bool rounds) {
  const int64_t size = image.shape()[axis];
  const double ratio = static_cast<double>(size) / static_cast<double>(count);
  const double widening = std::max(ratio, 1.0);
  // Pillow adds the ratio up pixel by pixel, and its rounding decides ties.
  double nearest = ratio / 2;
  const auto taps_at = [&](double position) {
    if (filter == Filter::nearest) {
      return Taps{static_cast<int64_t>(std::exchange(nearest, nearest + ratio)), {1}};
    }
    constexpr std::array reaches{0, 3, 1, 2};
    constexpr double unit = 1 << 22;
    Taps taps =
        taps_around((position + 0.5) * ratio - 0.5, reaches[static_cast<size_t>(filter)] * widening,
                    [&](double x) { return pillow_kernel(filter, x / widening); }, 0, size - 1);
    for (double& weight : taps.weights) weight = std::round(weight * unit) / unit;
    return taps;
  };
  return filtered(image, axis, count, taps_at, rounds);
}

double b_spline(int order, double x) {
  if (order == 0) return x > -0.5 && x <= 0.5 ? 1 : 0;
  const double reach = (order + 1) / 2.0;
  return ((reach + x) * b_spline(order - 1, x + 0.5) + (reach - x) * b_spline(order - 1, x - 0.5)) /
         order;
}

/// The poles of the filter that makes a spline of each order pass through its samples.
constexpr std::array<std::array<double, 2>, 6> spline_poles{
    {{},
     {},
     {-0.171572875253810},
     {-0.267949192431123},
     {-0.361341225900220, -0.013725429297339},
     {-0.430575347099974, -0.043096288203265}}};

Tensor spline_pass(Tensor image, int axis, int64_t count, int order) {
  const int64_t size = image.shape()[axis];
  const double ratio = static_cast<double>(size) / static_cast<double>(count);
  const auto smooth = [&](double radius, FunctionRef<double(double)> kernel) {
    image = filtered(image, axis, size,
                     [&](double at) { return taps_around(at, radius + 0.5, kernel); });
  };
  if (const double sigma = (ratio - 1) / 2; sigma > 0) {
    smooth(std::floor(4 * sigma + 0.5),
           [&](double x) { return std::exp(-x * x / (2 * sigma * sigma)); });
  }
  for (const double pole : spline_poles[order]) {
    if (pole == 0) break;
    smooth(std::ceil(std::log(1e-8) / std::log(-pole)),
           [&](double x) { return std::pow(pole, x); });
  }
  return filtered(image, axis, count, [&](double position) {
    return taps_around((position + 0.5) * ratio - 0.5, (order + 1) / 2.0,
                       [&](double x) { return b_spline(order, x); });
  });
}

}  // namespace

Tensor resize_opencv(const Tensor& image, ImageSize size, Filter filter) {
  check_size(size, image);
  const auto [height, width, channels] = image.shape().as<3>();
  if (filter == Filter::bilinear && image.type().dtype == DType::uint8 && channels == 3) {
    return stretched({Camera().sized(width, height), image.bytes()}, size)
        .reshaped({size.height, size.width, 3});
  }
  const std::array counts{size.height, size.width};
  return resampled(image, size, [&](int axis, double position) {
    const int64_t own = image.shape()[axis];
    return opencv_taps(position, static_cast<double>(own) / static_cast<double>(counts[axis]), own,
                       filter);
  });
}

Tensor zoom_opencv(const Tensor& image, double factor) {
  const auto [width, height] = size_of(image);
  const auto zoomed = [&](int64_t side) { return std::lrint(static_cast<double>(side) * factor); };
  return resampled(image, {zoomed(width), zoomed(height)}, [&](int axis, double position) {
    return opencv_taps(position, 1 / factor, image.shape()[axis], Filter::bilinear);
  });
}

Tensor warp_opencv(const Tensor& image, ImageSize size, double factor,
                   std::array<double, 2> shift) {
  return resampled(image, size, [&](int axis, double position) {
    const auto last = static_cast<double>(image.shape()[axis] - 1);
    // OpenCV 4 rounds positions to a 32nd of a pixel.
    const double centre = std::round((position - shift[1 - axis]) / factor * 32) / 32;
    if (!(centre > -1 && centre < last + 1)) return Taps{};
    const double low = std::floor(centre);
    const double share = centre - low;
    return Taps{static_cast<int64_t>(low), {low < 0 ? 0 : 1 - share, low < last ? share : 0}};
  });
}

Tensor resize_antialiased(const Tensor& image, ImageSize size, Filter filter, bool rounds) {
  check_size(size, image);
  return pillow_pass(pillow_pass(image.converted(DType::float32), 1, size.width, filter, rounds), 0,
                     size.height, filter, rounds);
}

Tensor resize_pillow(const Tensor& image, ImageSize size, Filter filter) {
  return resize_antialiased(image.converted(DType::uint8), size, filter, true)
      .converted(DType::uint8);
}

Tensor resize_skimage(const Tensor& image, ImageSize size, int order) {
  check_size(size, image);
  const Tensor source = image.converted(DType::float32);
  const std::span<const float> values = source.values<float>();
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  Tensor result = spline_pass(spline_pass(source, 0, size.height, order), 1, size.width, order);
  for (float& value : result.mutable_values<float>()) value = std::clamp(value, *low, *high);
  return result;
}

Tensor resize_scipy(const Tensor& image, ImageSize size) {
  check_size(size, image);
  Tensor result = image.converted(DType::float32);
  for (const auto& [axis, count] : {std::pair{0, size.height}, {1, size.width}}) {
    const double ratio = static_cast<double>(result.shape()[axis] - 1) /
                         static_cast<double>(std::max<int64_t>(count - 1, 1));
    result = filtered(result, axis, count, [&](double position) {
      return taps_around(position * ratio, 1, [](double x) { return 1 - x; });
    });
  }
  return result;
}

}  // namespace edgewise::transform
