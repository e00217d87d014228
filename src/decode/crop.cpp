#include "decode/crop.h"

#include <cmath>
#include <complex>

namespace edgewise {
namespace {

/// From a crop's pixel to the frame's: three rows that each weigh x, y and 1, the last a divisor.
using Projection = std::array<float, 9>;

enum class Outside { edge, black };

Pixel sample_at(const Frame& frame, float x, float y) {
  const auto [width, height] = frame.size();
  x = x > 0 ? std::min(x, static_cast<float>(width - 1)) : 0;
  y = y > 0 ? std::min(y, static_cast<float>(height - 1)) : 0;
  const auto left = static_cast<int64_t>(x);
  const auto top = static_cast<int64_t>(y);
  Pixel pixel{};
  for (size_t c = 0; c < pixel.size(); ++c) {
    const Frame::Component& own = frame.components()[c];
    const auto across = [&](const uint8_t* row) {
      const float first = row[own.column(left)];
      const float second = row[own.column(std::min(left + 1, width - 1))];
      return first + (second - first) * (x - static_cast<float>(left));
    };
    const float upper = across(own.row(top));
    pixel[c] = upper + (across(own.row(std::min(top + 1, height - 1))) - upper) *
                           (y - static_cast<float>(top));
  }
  return pixel;
}

Image projected(const Frame& frame, const Projection& to, ImageSize size, Outside outside) {
  Image crop{size.width, size.height, std::vector<uint8_t>(3 * size.width * size.height)};
  const ColorMatrix to_rgb = frame.to_rgb();
  const auto inside = [](float at, int64_t length) {
    return std::fmin(std::fmax(std::min(at + 1, static_cast<float>(length) - at), 0.0F), 1.0F);
  };
  uint8_t* byte = crop.rgb.data();
  for (int64_t row = 0; row < size.height; ++row) {
    for (int64_t column = 0; column < size.width; ++column) {
      const auto weighed = [&](int first) {
        return to[first] * static_cast<float>(column) + to[first + 1] * static_cast<float>(row) +
               to[first + 2];
      };
      const float x = weighed(0) / weighed(6);
      const float y = weighed(3) / weighed(6);
      const float share = outside == Outside::edge
                              ? 1
                              : inside(x, frame.size().width) * inside(y, frame.size().height);
      const Pixel own = sample_at(frame, x, y);
      for (const float value : is_yuv(frame.camera().format) ? to_rgb(own) : own) {
        *byte++ = static_cast<uint8_t>(std::clamp(value * share + 0.5F, 0.0F, 255.0F));
      }
    }
  }
  return crop;
}

Image rectified(const Frame& frame, const Quad& corners) {
  const auto& [a, b, c, d] = corners;
  const auto side = [&](float one, float other) {
    const auto most = static_cast<float>(frame.size().width + frame.size().height);
    return std::floor(std::fmin(std::fmax(std::max(one, other), 1.0F), most));
  };
  const float width = side(distance(a, b), distance(d, c));
  const float height = side(distance(a, d), distance(b, c));
  // The unit square goes to the corners. For a parallelogram, the divisor stays 1.
  const Point skew{a[0] - b[0] + c[0] - d[0], a[1] - b[1] + c[1] - d[1]};
  const Point off{c[0] + skew[0], c[1] + skew[1]};
  const float area = turn(c, b, d);
  const float g = area != 0 ? turn(c, off, d) / area : 0;
  const float h = area != 0 ? turn(c, b, off) / area : 0;
  return projected(frame,
                   {(b[0] * (1 + g) - a[0]) / width, (d[0] * (1 + h) - a[0]) / height, a[0],
                    (b[1] * (1 + g) - a[1]) / width, (d[1] * (1 + h) - a[1]) / height, a[1],
                    g / width, h / height, 1},
                   {std::llrint(width), std::llrint(height)}, Outside::edge);
}

/// By the turn, zoom and shift that bring the landmarks closest to ArcFace's.
Image aligned(const Frame& frame, std::span<const Keypoint> landmarks, ImageSize size) {
  using Vector = std::complex<double>;
  constexpr std::array<Vector, 5> in_112{{{38.2946, 51.6963},
                                          {73.5318, 51.5014},
                                          {56.0252, 71.7366},
                                          {41.5493, 92.3655},
                                          {70.7299, 92.2041}}};
  const auto own = [&](size_t i) {
    return Vector(landmarks[i].position[0], landmarks[i].position[1]);
  };
  const auto wanted = [&](size_t i) {
    return (in_112[i] - 56.0) * (static_cast<double>(size.height) / 112) +
           static_cast<double>(size.width) / 2;
  };
  Vector centre;
  Vector target;
  for (size_t i = 0; i < in_112.size(); ++i) {
    centre += own(i) / 5.0;
    target += wanted(i) / 5.0;
  }
  Vector product;
  double spread = 0;
  for (size_t i = 0; i < in_112.size(); ++i) {
    product += std::conj(own(i) - centre) * (wanted(i) - target);
    spread += std::norm(own(i) - centre);
  }
  const Vector back = spread / product;
  const std::complex<float> zoom(back);
  const std::complex<float> shift(centre - back * target);
  return projected(
      frame,
      {zoom.real(), -zoom.imag(), shift.real(), zoom.imag(), zoom.real(), shift.imag(), 0, 0, 1},
      size, Outside::black);
}

}  // namespace

Image crop_of(const Frame& frame, const Box& box) {
  return rectified(frame, corners_of(Box{std::round(box[0]), std::round(box[1]), std::round(box[2]),
                                         std::round(box[3])}));
}

Image crop_of(const Frame& frame, const Detection& found, const Port& input, bool reads_text) {
  const std::vector<Keypoint>& points = found.keypoints;
  if (points.size() == 5 && !reads_text) {
    return aligned(frame, points, {input.image_size()[2], input.image_size()[1]});
  }
  std::optional<Quad> corners = found.rotated_box ? corners_of(*found.rotated_box) : found.polygon;
  if (points.size() == 4 && reads_text) {
    corners = {points[0].position, points[1].position, points[2].position, points[3].position};
  }
  if (!corners) return crop_of(frame, found.box);
  Quad upright = from_top_left(*corners);
  // A column of text is turned anticlockwise.
  if (reads_text && distance(upright[0], upright[3]) >= 1.5F * distance(upright[0], upright[1])) {
    std::ranges::rotate(upright, upright.begin() + 1);
  }
  return rectified(frame, upright);
}

}  // namespace edgewise
