#include "kernels/pixel/frame_reader.h"

#include <cmath>

#include "base/integers.h"

namespace edgewise {
namespace {

/// The two source pixels that one position blends.
struct Taps {
  int64_t low = 0;
  int64_t high = 0;
  float fraction = 0;
};

Taps taps_at(const Span& span, int64_t position) {
  const double step = static_cast<double>(span.original) / static_cast<double>(span.scaled);
  const double source =
      std::max((static_cast<double>(position - span.offset) + 0.5) * step - 0.5, 0.0);
  const auto low = static_cast<int64_t>(source);
  return {low, std::min(low + 1, span.original - 1),
          static_cast<float>(source - static_cast<double>(low))};
}

void set_channels(kernels::PixelRow& row, const ColorMatrix& to_rgb,
                  const Preprocessing& preprocessing) {
  row.channels = preprocessing.channels();
  for (int c = 0; c < row.channels; ++c) {
    Pixel weights{};
    weights[preprocessing.color == Color::bgr ? 2 - c : c] = 1;
    if (preprocessing.color == Color::gray) weights = luma_weights;
    for (int from = 0; from < 3; ++from) {
      for (int k = 0; k < 4; ++k) row.matrix[c][k] += weights[from] * to_rgb.rows[from][k];
    }
    row.mean[c] = preprocessing.mean[c % preprocessing.mean.size()];
    row.deviation[c] = preprocessing.deviation[c % preprocessing.deviation.size()];
  }
}

}  // namespace

FrameReader::FrameReader(const Port& input, DType dtype, const kernels::KernelSet& kernels)
    : input_(input),
      kernels_(kernels),
      reals_(Type::float32(input.item_shape())),
      result_(dtype == DType::float32 ? reals_ : reals_.converted(dtype)),
      strides_(as_nchw(dense_strides(reals_.shape()), *input.layout)),
      fractions_(input.image_size()[2]) {
  lefts_.fill(std::vector<int32_t>(fractions_.size()));
  rights_ = lefts_;
}

void FrameReader::plan_columns(const Frame& frame, const Span& span, int64_t first, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Taps taps = taps_at(span, first + i);
    fractions_[i] = taps.fraction;
    for (int c = 0; c < 3; ++c) {
      lefts_[c][i] = static_cast<int32_t>(frame.components()[c].column(taps.low));
      rights_[c][i] = static_cast<int32_t>(frame.components()[c].column(taps.high));
    }
  }
}

void FrameReader::read_row(const Frame& frame, const Span& span, int64_t y, kernels::PixelRow row,
                           int64_t first) {
  float* start = reals_.mutable_view().as<float>() + y * strides_[2];
  const auto pad = [&](int64_t begin, int64_t end) {
    for (int c = 0; c < row.channels; ++c) {
      const float value =
          input_.preprocessing->normalize(static_cast<float>(input_.preprocessing->pad_value), c);
      for (int64_t x = begin; x < end; ++x) start[c * strides_[1] + x * strides_[3]] = value;
    }
  };
  const int64_t width = std::ssize(fractions_);
  if (y < span.offset || y >= span.offset + span.scaled) return pad(0, width);
  pad(0, first);
  pad(first + row.count, width);
  const Taps taps = taps_at(span, y);
  for (int c = 0; c < 3; ++c) {
    const Frame::Component& own = frame.components()[c];
    row.components[c] = {own.row(taps.low), own.row(taps.fraction == 0 ? taps.low : taps.high),
                         lefts_[c].data(), rights_[c].data()};
  }
  row.down = taps.fraction;
  row.output = start + first * strides_[3];
  kernels_.convert_pixels(row);
}

void FrameReader::store_integers() {
  if (const auto& levels = input_.levels; levels && !input_.takes_pixels()) {
    for (float& value : reals_.mutable_values<float>()) {
      value = std::nearbyint(value / levels->scale()) + static_cast<float>(levels->zero_point);
    }
  }
  convert_elements(reals_.view(), result_.mutable_view());
}

const Tensor& FrameReader::read(const Frame& given, ThreadPool* pool) {
  Placement placement = place(given.size(), input_);
  const int64_t height = input_.image_size()[1];
  const Frame frame = input_.preprocessing->antialias
                          ? antialiaser_.resize(given, placement, {std::ssize(fractions_), height})
                          : given;
  const int64_t first = std::max<int64_t>(placement.x.offset, 0);
  kernels::PixelRow row;
  row.count = std::min(placement.x.offset + placement.x.scaled, std::ssize(fractions_)) - first;
  plan_columns(frame, placement.x, first, row.count);
  const auto is_zero = [](float fraction) { return fraction == 0; };
  if (!std::all_of(fractions_.begin(), fractions_.begin() + row.count, is_zero)) {
    row.across = fractions_.data();
  }
  row.channel_step = strides_[1];
  row.pixel_step = strides_[3];
  set_channels(row, frame.to_rgb(), *input_.preprocessing);

  constexpr int64_t band = 16;
  const auto read_band = [&](int64_t index, int /*thread*/) {
    for (int64_t y = index * band; y < std::min((index + 1) * band, height); ++y) {
      read_row(frame, placement.y, y, row, first);
    }
  };
  if (pool != nullptr) {
    pool->for_each_in_place(ceil_div(height, band), read_band);
  } else {
    for (int64_t index = 0; index * band < height; ++index) read_band(index, 0);
  }
  if (result_.type() != reals_.type()) store_integers();
  return result_;
}

Tensor preprocess(const Frame& frame, const Port& input, DType dtype) {
  return FrameReader(input, dtype).read(frame);
}

Image seen_in(const Tensor& values, const Port& input) {
  const Preprocessing& preprocessing = input.preprocessing.value();
  const auto [channels, height, width] = input.image_size();
  const Strides strides = as_nchw(dense_strides(input.item_shape()), input.layout.value());
  const Tensor reals = values.converted(DType::float32);
  const Quantization levels =
      input.levels && !input.takes_pixels() ? *input.levels : Quantization{{1}, 0};
  Image image{width, height, std::vector<uint8_t>(3 * width * height)};
  for (int64_t at = 0; at < std::ssize(image.rgb); ++at) {
    const int64_t c = (preprocessing.color == Color::bgr ? 2 - at % 3 : at % 3) % channels;
    const float stored = reals.values<float>()[c * strides[1] + at / 3 * strides[3]];
    const float pixel = (stored - static_cast<float>(levels.zero_point)) * levels.scale() *
                            preprocessing.deviation[c % preprocessing.deviation.size()] +
                        preprocessing.mean[c % preprocessing.mean.size()];
    image.rgb[at] = static_cast<uint8_t>(std::clamp<int64_t>(std::lround(pixel), 0, UINT8_MAX));
  }
  return image;
}

}  // namespace edgewise
