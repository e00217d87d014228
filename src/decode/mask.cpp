#include "decode/mask.h"

#include <cmath>

namespace edgewise {
namespace {

struct Tap {
  int64_t low = 0;
  float fraction = 0;
};

/// Along one axis, the image's pixels inside a box and the cells that each blends.
struct Crossing {
  int64_t first_pixel = 0;
  int64_t first_cell = 0;
  int64_t last_cell = 0;
  std::vector<Tap> taps;  ///< Their cells count from the first.

  Crossing(float from, float to, const Span& span, int64_t cells, float extent) {
    const float per_cell = extent / static_cast<float>(cells);
    const auto cell_at = [&](float position) {
      return (position + static_cast<float>(span.offset)) / per_cell - 0.5F;
    };
    // Cells of a letterbox's padding are not blended in.
    const auto top = static_cast<float>(cells - 1);
    const float least = std::clamp(std::floor(cell_at(0) + 0.5F), 0.0F, top);
    const float most =
        std::clamp(std::ceil(cell_at(static_cast<float>(span.scaled)) - 0.5F), least, top);
    for (int64_t pixel = 0; pixel < span.original; ++pixel) {
      const float centre = static_cast<float>(pixel) + 0.5F;
      if (!(centre >= from && centre < to)) continue;
      const float cell = std::clamp(cell_at(centre / span.zoom()), least, most);
      if (taps.empty()) {
        first_pixel = pixel;
        first_cell = static_cast<int64_t>(cell);
      }
      taps.push_back({static_cast<int64_t>(cell) - first_cell, cell - std::floor(cell)});
    }
    last_cell = taps.empty() ? -1 : first_cell + taps.back().low + 1;
  }

  int64_t cells() const { return last_cell - first_cell + 1; }
};

}  // namespace

Mask::Mask(ImageSize size, std::span<const int64_t> runs) : size_(size) {
  int64_t at = 0;
  for (size_t i = 0; i < runs.size(); at += runs[i++]) {
    require(runs[i] >= 0 && runs[i] <= size.width * size.height - at, "a mask's run is too long");
    if (i % 2 == 1) add({at, at + runs[i]});
  }
  require(at == size.width * size.height, "a mask's runs do not cover its image");
}

void Mask::add(Stretch stretch) {
  if (stretch.begin >= stretch.end) return;
  if (stretches_.empty() || stretch.begin > stretches_.back().end) {
    stretches_.push_back(stretch);
  } else {
    stretches_.back().end = std::max(stretches_.back().end, stretch.end);
  }
}

std::vector<int64_t> Mask::runs() const {
  std::vector<int64_t> lengths;
  int64_t at = 0;
  for (const auto [begin, end] : stretches_) {
    lengths.insert(lengths.end(), {begin - at, end - begin});
    at = end;
  }
  if (at < size_.width * size_.height) lengths.push_back(size_.width * size_.height - at);
  return lengths;
}

int64_t Mask::area() const {
  int64_t total = 0;
  for (const auto [begin, end] : stretches_) total += end - begin;
  return total;
}

int64_t shared_area(const Mask& a, const Mask& b) {
  int64_t total = 0;
  auto one = a.stretches().begin();
  auto other = b.stretches().begin();
  while (one != a.stretches().end() && other != b.stretches().end()) {
    total +=
        std::max<int64_t>(std::min(one->end, other->end) - std::max(one->begin, other->begin), 0);
    ++(one->end < other->end ? one : other);
  }
  return total;
}

Mask Prototypes::mask(std::span<const float> coefficients, const Box& box,
                      const Placement& placement) const {
  const Shape shape = as_nchw(maps.shape(), layout);
  const Strides strides = as_nchw(dense_strides(maps.shape()), layout);
  const Crossing x(box[0], box[2], placement.x, shape[3], extent[0]);
  const Crossing y(box[1], box[3], placement.y, shape[2], extent[1]);
  std::vector<float> mix;  // Column by column.
  mix.reserve(x.cells() * y.cells());
  for (int64_t column = x.first_cell; column <= x.last_cell; ++column) {
    for (int64_t row = y.first_cell; row <= y.last_cell; ++row) {
      const float* cell = maps.as<float>() + std::min(row, shape[2] - 1) * strides[2] +
                          std::min(column, shape[3] - 1) * strides[3];
      float& sum = mix.emplace_back(0);
      for (int64_t k = 0; k < shape[1]; ++k) sum += coefficients[k] * cell[k * strides[1]];
    }
  }
  Mask mask({placement.x.original, placement.y.original});
  std::vector<float> line(y.cells());
  int64_t start = x.first_pixel * placement.y.original + y.first_pixel;
  for (const auto [column, across] : x.taps) {
    for (int64_t row = 0; row < y.cells(); ++row) {
      const float left = mix[column * y.cells() + row];
      line[row] = left + (mix[(column + 1) * y.cells() + row] - left) * across;
    }
    for (int64_t at = start; const auto [row, down] : y.taps) {
      if (line[row] + (line[row + 1] - line[row]) * down > 0) mask.add({at, at + 1});
      ++at;
    }
    start += placement.y.original;
  }
  return mask;
}

}  // namespace edgewise
