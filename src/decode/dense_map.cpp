#include "decode/dense_map.h"

#include <cmath>
#include <cstring>

#include "kernels/dispatch.h"

namespace edgewise {
namespace {

/// Two neighbours along an axis, and the share of the second.
struct Between {
  int32_t low = 0;
  int32_t high = 0;
  float share = 0;
};
using Axis = std::vector<Between>;

float within(float position, float low, float high) {
  return position > low ? std::min(position, high) : low;
}

Axis axis_through(std::span<const float> positions, float gain, float shift, int64_t cells) {
  return mapped(positions, [&](float position) {
    const float own = within(position * gain + shift, 0, static_cast<float>(cells - 1));
    const auto low = static_cast<int32_t>(own);
    const float share = own - static_cast<float>(low);
    return Between{low, share > 0 ? low + 1 : low, share};
  });
}

/// Where each of the image's pixels lies in the graph's output. Padding is not blended in.
std::vector<float> positions_in_output(const DenseMap& map, int axis, const Span& span) {
  const double ratio = static_cast<double>(map.size[axis]) / map.extent[axis];
  const double start = static_cast<double>(span.offset) * ratio;
  const double length = static_cast<double>(span.scaled) * ratio;
  const auto top = static_cast<float>(map.size[axis] - 1);
  const float low = within(std::floor(static_cast<float>(start)), 0, top);
  const float high = within(std::ceil(static_cast<float>(start + length)) - 1, low, top);
  const double step = length / static_cast<double>(span.original);
  std::vector<float> positions(span.original);
  for (int32_t pixel = 0; pixel < span.original; ++pixel) {
    const auto centre = static_cast<float>(start + (pixel + 0.5) * step);
    positions[pixel] = within(map.is_chosen ? std::floor(centre) : centre - 0.5F, low, high);
  }
  return positions;
}

std::array<std::vector<float>, 2> positions_in_output(const DenseMap& map,
                                                      const std::optional<Placement>& placement) {
  const auto [width, height] = map.extent;
  const auto [x, y] = placement.value_or(Placement{{width, width, 0}, {height, height, 0}});
  return {positions_in_output(map, 0, x), positions_in_output(map, 1, y)};
}

bool copies(const Axis& axis, int64_t cells) {
  return std::ssize(axis) == cells && std::ranges::all_of(axis, [&](const Between& one) {
           return one.low == &one - axis.data() && one.share == 0;
         });
}

/// One channel on its way to the image. It copies nothing until it must.
class Plane {
 public:
  Plane(const Cells& cells, bool is_logit)
      : values_(cells.first), size_{cells.width, cells.height}, is_logit_(is_logit) {
    if (cells.channels == 1 && cells.column_step == 1) return;
    Tensor own(real_type());
    for (int64_t y = 0; y < cells.height; ++y) {
      float* row = own.mutable_view().as<float>() + y * cells.width;
      for (int64_t x = 0; x < cells.width; ++x) {
        const float* cell = cells.at(y, x);
        row[x] = cells.channels == 1 ? *cell : cell[cells.channel_step] - *cell;
      }
    }
    keep(std::move(own));
  }

  void resize(const Axis& columns, const Axis& rows, bool blends_logits) {
    if (copies(columns, size_.width) && copies(rows, size_.height)) return;
    if (is_logit_ && !blends_logits) keep(finished(DType::float32));
    const int64_t pitch = size_.width;
    size_ = {std::ssize(columns), std::ssize(rows)};
    Tensor result(real_type());
    // Even and odd rows, so that two neighbours are at hand.
    std::array lines{std::vector<float>(size_.width), std::vector<float>(size_.width)};
    std::array held{-1, -1};
    const auto line_of = [&](int32_t row) {
      float* line = lines[row % 2].data();
      if (std::exchange(held[row % 2], row) == row) return line;
      const float* cells = values_ + row * pitch;
      std::ranges::transform(columns, line, [cells](const Between& x) {
        return cells[x.low] + (cells[x.high] - cells[x.low]) * x.share;
      });
      return line;
    };
    for (float* to = result.mutable_view().as<float>(); const auto [low, high, share] : rows) {
      const float* upper = line_of(low);
      const float* lower = line_of(high);
      for (size_t x = 0; x < columns.size(); ++x) to[x] = upper[x] + (lower[x] - upper[x]) * share;
      to += columns.size();
    }
    keep(std::move(result));
  }

  Tensor finished(DType dtype) {
    if (own_ && !is_logit_ && dtype == DType::float32) return *own_;
    Tensor result({dtype, real_type().shape, {}});
    kernels::selected_kernels().unary(
        {std::exchange(is_logit_, false) ? UnaryFunction::sigmoid : UnaryFunction::identity},
        {reinterpret_cast<const std::byte*>(values_), {}},
        {result.mutable_view().data(), {dtype == DType::uint8, 1.0F / UINT8_MAX}},
        result.elements());
    return result;
  }

 private:
  Type real_type() const { return Type::float32({size_.height, size_.width}); }
  void keep(Tensor own) { values_ = own_.emplace(std::move(own)).view().as<float>(); }

  const float* values_;
  ImageSize size_;
  bool is_logit_;
  std::optional<Tensor> own_;
};

uint8_t best_channel(const float* values, int64_t count, int64_t step) {
  int64_t best = 0;
  float peak = values[0];
  for (int64_t channel = 1; channel < count; ++channel) {
    best = values[channel * step] > peak ? channel : best;
    peak = std::max(peak, values[channel * step]);
  }
  return static_cast<uint8_t>(best);
}

/// The argmax of blended logits. A class that is best all around a pixel is best there too, so only
/// pixels at borders blend.
class Chooser {
 public:
  Chooser(const Cells& cells, Axis columns)
      : cells_(cells), columns_(std::move(columns)), left_(cells.channels), right_(cells.channels) {
    best_.reserve(cells.height * cells.width);
    for (int64_t y = 0; y < cells.height; ++y) {
      for (int64_t x = 0; x < cells.width; ++x) {
        best_.push_back(best_channel(cells.at(y, x), cells.channels, cells.channel_step));
      }
    }
    for (size_t x = 1; x <= columns_.size(); ++x) {
      if (x == columns_.size() || columns_[x].low != columns_[x - 1].low) ends_.push_back(x);
    }
  }

  void choose(const Between& row, uint8_t* pixels) {
    const uint8_t* upper = &best_[row.low * cells_.width];
    const uint8_t* lower = &best_[row.high * cells_.width];
    size_t filled = 0;
    const auto fill_to = [&](size_t end) {
      const int32_t cell = columns_[std::min(filled, columns_.size() - 1)].low;
      std::fill(pixels + filled, pixels + end, upper[cell]);
      filled = end;
    };
    for (size_t begin = 0; const size_t end : ends_) {
      const auto [low, high, share] = columns_[end - 1];
      const uint8_t own = upper[low];
      if (own != upper[high] || own != lower[low] || own != lower[high]) {
        fill_to(begin);
        blend(row, begin, filled = end, pixels);
      } else if (own != upper[columns_[filled].low]) {
        fill_to(begin);
      }
      begin = end;
    }
    fill_to(columns_.size());
  }

 private:
  uint8_t blend_rows(const Between& row, int32_t column, std::vector<float>& values) const {
    const float* upper = cells_.at(row.low, column);
    const float* lower = cells_.at(row.high, column);
    for (int64_t channel = 0; channel < cells_.channels; ++channel) {
      const int64_t at = channel * cells_.channel_step;
      values[channel] = upper[at] + (lower[at] - upper[at]) * row.share;
    }
    return best_channel(values.data(), cells_.channels, 1);
  }

  void blend(const Between& row, size_t begin, size_t end, uint8_t* pixels) {
    const uint8_t first = blend_rows(row, columns_[end - 1].low, left_);
    const uint8_t last = blend_rows(row, columns_[end - 1].high, right_);
    std::fill(pixels + begin, pixels + end, first);
    if (first == last) return;
    rivals_.clear();
    for (int32_t channel = 0; channel < cells_.channels; ++channel) {
      if (left_[channel] >= left_[last] && right_[channel] >= right_[first]) {
        rivals_.push_back(channel);
      }
    }
    for (size_t x = begin; x < end; ++x) {
      float peak = -HUGE_VALF;
      for (const int32_t channel : rivals_) {
        const float value = left_[channel] + (right_[channel] - left_[channel]) * columns_[x].share;
        if (value > peak) pixels[x] = static_cast<uint8_t>(channel);
        peak = std::max(peak, value);
      }
    }
  }

  Cells cells_;
  Axis columns_;
  std::vector<size_t> ends_;  ///< Of the runs of columns that start from one cell.
  std::vector<uint8_t> best_;
  std::vector<float> left_;
  std::vector<float> right_;
  std::vector<int32_t> rivals_;
};

std::vector<RankedClass> regions_in(std::span<const uint8_t> pixels) {
  constexpr size_t block = 16;  // Most have one class.
  std::array<int64_t, most_map_classes> counts{};
  for (size_t at = 0; at < pixels.size(); at += block) {
    if (at + block < pixels.size() && std::memcmp(&pixels[at], &pixels[at + 1], block) == 0) {
      counts[pixels[at]] += block;
      continue;
    }
    for (const uint8_t own : pixels.subspan(at, std::min(block, pixels.size() - at))) ++counts[own];
  }
  std::vector<RankedClass> regions;
  for (int32_t index = 0; index < most_map_classes; ++index) {
    if (counts[index] == 0) continue;
    const float share = static_cast<float>(counts[index]) / static_cast<float>(pixels.size());
    regions.insert(std::ranges::upper_bound(regions, share, std::greater(), &RankedClass::score),
                   {index, share});
  }
  return regions;
}

}  // namespace

Cells::Cells(ConstView head, Layout layout, const std::array<int32_t, 3>& axes)
    : first(head.as<float>()) {
  if (head.shape().rank() != 4) layout = Layout::nchw;
  const Shape shape = as_nchw(head.shape(), layout);
  const Strides strides = as_nchw(dense_strides(head.shape()), layout);
  const auto along = [&](int32_t axis) {
    return axis < 0 ? std::pair<int64_t, int64_t>(1, 0) : std::pair(shape[axis], strides[axis]);
  };
  std::tie(channels, channel_step) = along(axes[0]);
  std::tie(height, row_step) = along(axes[1]);
  std::tie(width, column_step) = along(axes[2]);
}

void Cells::check(std::span<const Shape> heads, int32_t index, Layout layout,
                  const std::array<int32_t, 3>& axes, int64_t channels) {
  require(index >= 0 && index < std::ssize(heads), "a decoder lacks its head tensor");
  const Type type = Type::float32(heads[index]);
  for (const int32_t axis : axes) {
    require(axis < 0 || (axis < type.shape.rank() && std::ranges::count(axes, axis) == 1),
            "a decoder reads an axis that its head tensor lacks");
  }
  const Cells cells({type, nullptr}, layout, axes);
  require(cells.channels == channels && type.elements() > 0 &&
              cells.channels * cells.height * cells.width == type.elements(),
          "a head tensor does not hold what its decoder reads");
}

Tensor DenseMap::values(const Decodable& item, DType dtype) const {
  const Cells own = cells(item);
  Plane plane(own, sigmoid != Squash::none);
  DenseMap output = *this;
  output.extent = size;
  const auto [columns, rows] = positions_in_output(output, {});
  plane.resize(axis_through(columns, gain[0], shift[0], own.width),
               axis_through(rows, gain[1], shift[1], own.height), sigmoid == Squash::after_resize);
  const auto [x, y] = positions_in_output(*this, item.placement);
  plane.resize(axis_through(x, 1, 0, size[0]), axis_through(y, 1, 0, size[1]), false);
  return plane.finished(dtype);
}

PixelMap DenseMap::classes(const Decodable& item) const {
  if (channels == 1) {
    Tensor pixels = values(item, DType::uint8);
    for (uint8_t& pixel : pixels.mutable_values<uint8_t>()) pixel >>= 7;
    return {MapKind::classes, pixels, regions_in(pixels.values<uint8_t>())};
  }
  const Cells own = cells(item);
  const auto [x, y] = positions_in_output(*this, item.placement);
  Chooser chooser(own, axis_through(x, gain[0], shift[0], own.width));
  Tensor pixels({DType::uint8, {std::ssize(y), std::ssize(x)}, {}});
  uint8_t* to = pixels.mutable_view().as<uint8_t>();
  for (const Between& row : axis_through(y, gain[1], shift[1], own.height)) {
    chooser.choose(row, std::exchange(to, to + x.size()));
  }
  return {MapKind::classes, pixels, regions_in(pixels.values<uint8_t>())};
}

void DenseMap::check(std::span<const Shape> heads, Layout layout) const {
  Cells::check(heads, index, layout, axes, channels);
  for (const auto [width, height] : {size, extent}) {
    check_shape({height, width});
    require(std::min(width, height) > 0 && std::max(width, height) <= UINT16_MAX &&
                channels <= most_map_classes,
            "a map has an invalid size");
  }
}

}  // namespace edgewise
