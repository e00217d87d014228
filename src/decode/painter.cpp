#include "decode/painter.h"

#include <cmath>
#include <numbers>

namespace edgewise {
namespace {

constexpr std::string_view dotted_letters = "0123456789abcdefghijklmnopqrstuvwxyz.-_#";
/// Each octal digit is a row of dots.
constexpr std::array<uint16_t, dotted_letters.size()> dotted_shapes{
    075557, 026227, 071747, 071717, 055711, 074717, 074757, 071122, 075757, 075717,
    025755, 065656, 034443, 065556, 074647, 074644, 034553, 055755, 072227, 011152,
    055655, 044447, 057755, 065555, 025552, 065644, 025563, 065655, 034216, 072222,
    055557, 055552, 055775, 055255, 055222, 071247, 000002, 000700, 000007, 057575};

/// Far enough outside any frame, for what is not even finite.
int64_t pixel_at(float position) {
  constexpr float far = 1 << 16;
  return std::lrint(position > -far ? std::min(position, far) : -far);
}

}  // namespace

Lettering dotted(std::string_view text, double zoom) {
  const int dot = static_cast<int>(std::lrint(2 * zoom));
  const std::string letters = lowercase(text.substr(0, 100));
  Lettering line{static_cast<int>(4 * letters.size()) * dot - dot, 7 * dot};
  for (int x = 0; x < line.width; ++x) {
    const size_t letter = dotted_letters.find(letters[x / dot / 4]);
    const int column = x / dot % 4;
    for (int y = 0; letter != std::string::npos && column < 3 && y < 5 * dot; ++y) {
      const int bit = dotted_shapes[letter] >> (14 - y / dot * 3 - column) & 1;
      line.ink[(y + dot) * line.width + x] = bit * UINT8_MAX;
    }
  }
  return line;
}

Painter::Painter(const Frame& frame, const Letterer& letterer)
    : frame_(frame),
      letterer_(letterer),
      zoom_(std::max(std::max(frame.camera().width, frame.camera().height) / 640.0, 0.8)),
      line_(std::lrint(2 * zoom_)) {}

/// Light colours, for black text. The golden ratio keeps neighbouring classes far apart in hue.
Pixel Painter::rgb_of(int32_t class_index) {
  const auto channel = [&](int third) {
    const double turns = 0.381966 * class_index + third / 3.0;
    return static_cast<float>(185 + 70 * std::cos(2 * std::numbers::pi * turns));
  };
  return {channel(1), channel(0), channel(2)};
}

Painter::Colour Painter::colour_of(const Pixel& rgb) const {
  const Pixel own = frame_.from_rgb()(rgb);
  const auto level = [&](int c) { return static_cast<uint8_t>(std::min(own[c] + 0.5F, 255.0F)); };
  return {level(0), level(1), level(2)};
}

void Painter::fill(int64_t left, int64_t top, int64_t width, int64_t height, const Colour& colour) {
  const int64_t right = std::min(left + width, frame_.size().width);
  const int64_t bottom = std::min(top + height, frame_.size().height);
  for (int c = 3; c-- > 0;) {
    const Frame::Component own = frame_.components()[c];
    for (int64_t y = std::max<int64_t>(top, 0); y < bottom; ++y) {
      auto* row = const_cast<uint8_t*>(own.row(y));
      for (int64_t x = std::max<int64_t>(left, 0); x < right; ++x) row[own.column(x)] = colour[c];
    }
  }
}

void Painter::blend(int64_t x, int64_t y, const Colour& colour, int share) {
  if (x < 0 || y < 0 || x >= frame_.size().width || y >= frame_.size().height) return;
  for (int c = 0; c < 3; ++c) {
    const Frame::Component& own = frame_.components()[c];
    if (((x & own.x_shift) | (y & own.y_shift)) != 0) continue;
    auto& level = const_cast<uint8_t&>(own.row(y)[own.column(x)]);
    level = static_cast<uint8_t>((level * (256 - share) + colour[c] * share) >> 8);
  }
}

void Painter::overlay(const Tensor& levels, const Tints& tints) {
  const std::vector colours = mapped(tints, [&](const Tint& tint) { return colour_of(tint.rgb); });
  const auto [height, width] = levels.shape().as<2>();
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      const uint8_t level = levels.view().as<uint8_t>()[y * width + x];
      const auto share = static_cast<int>(256 * tints[level].opacity);
      if (share > 0) blend(x, y, colours[level], share);
    }
  }
}

void Painter::tint(const Mask& mask, int32_t class_index) {
  const Colour colour = colour_of(class_index);
  const int64_t height = mask.size().height;
  for (const auto& [begin, end] : mask.stretches()) {
    for (int64_t x = begin / height; x * height < end; ++x) {
      const int64_t last = std::min(end - x * height, height);
      for (int64_t y = std::max<int64_t>(begin - x * height, 0); y < last; ++y) {
        blend(x, y, colour, 128);
      }
    }
  }
}

void Painter::line(const Point& from, const Point& to, const Colour& colour) {
  const int64_t x = pixel_at(from[0]);
  const int64_t y = pixel_at(from[1]);
  const int64_t across = pixel_at(to[0]) - x;
  const int64_t down = pixel_at(to[1]) - y;
  const int64_t half = line_ / 2;
  if (across == 0 || down == 0) {
    return fill(std::min(x, x + across) - half, std::min(y, y + down) - half,
                std::abs(across) + 2 * half + 1, std::abs(down) + 2 * half + 1, colour);
  }
  for (int64_t i = 0, steps = std::max(std::abs(across), std::abs(down)); i <= steps; ++i) {
    fill(x + across * i / steps - half, y + down * i / steps - half, line_, line_, colour);
  }
}

void Painter::outline(std::span<const Point> corners, int32_t class_index) {
  for (size_t i = 0; i < corners.size(); ++i) {
    line(corners[i], corners[(i + 1) % corners.size()], colour_of(class_index));
  }
}

void Painter::disc(int64_t x, int64_t y, int64_t radius, const Colour& colour) {
  for (int64_t row = -radius; row <= radius; ++row) {
    const auto half = static_cast<int64_t>(std::sqrt(radius * (radius + 1) - row * row));
    fill(x - half, y + row, 2 * half + 1, 1, colour);
  }
}

void Painter::dot(const Point& centre, int32_t class_index) {
  disc(pixel_at(centre[0]), pixel_at(centre[1]), line_ + 2, colour_of(Pixel{}));
  disc(pixel_at(centre[0]), pixel_at(centre[1]), line_ + 1, colour_of(class_index));
}

int64_t Painter::caption(int32_t class_index, float score, std::optional<int64_t> track,
                         const Point& corner, bool above) {
  const Lettering words = letterer_(class_index, track ? cat("#", *track, " ") : "",
                                    cat(" ", fixed_text(score, 2)), zoom_);
  return stamp(words, class_index, corner, above);
}

void Painter::write(const std::string& text, int32_t class_index, const Point& corner, bool above) {
  if (!text.empty()) stamp(letterer_(-1, text, "", zoom_), class_index, corner, above);
}

int64_t Painter::stamp(const Lettering& words, int32_t class_index, const Point& corner,
                       bool above) {
  const int64_t width = words.width + 2 * line_;
  const int64_t height = words.height + line_;
  const int64_t left =
      std::max<int64_t>(0, std::min(pixel_at(corner[0]) - line_ / 2, frame_.size().width - width));
  const int64_t top = pixel_at(corner[1]) - (above && pixel_at(corner[1]) >= height ? height : 0);
  fill(left, top, width, height, colour_of(class_index));
  const Colour black = colour_of(Pixel{});
  for (int y = 0; y < words.height; ++y) {
    for (int x = 0; x < words.width; ++x) {
      const int ink = words.ink[y * words.width + x];
      if (ink > 0) blend(left + line_ + x, top + line_ / 2 + y, black, ink + 1);
    }
  }
  return top + height;
}

}  // namespace edgewise
