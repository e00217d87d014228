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

bool leaves_pixels_alone(const Port& input) {
  const auto all_are = [](const std::vector<float>& values, float wanted) {
    return std::ranges::count(values, wanted) == std::ssize(values);
  };
  return all_are(input.preprocessing->mean, 0) && all_are(input.preprocessing->deviation, 1) &&
         (!input.levels || input.takes_pixels());
}

void set_channels(kernels::PixelRow& row, const ColorMatrix& to_rgb, const ColorMatrix& from_rgb,
                  const Preprocessing& preprocessing) {
  row.channels = preprocessing.channels();
  for (int c = 0; c < row.channels; ++c) {
    const std::array<float, 4>& own = from_rgb.rows[preprocessing.color == Color::bgr ? 2 - c : c];
    Pixel weights{own[0], own[1], own[2]};
    row.matrix[c][3] = own[3];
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
      gives_pixels_(dtype == DType::uint8 && leaves_pixels_alone(input)),
      reals_(Type::float32(gives_pixels_ ? Shape{0} : input.item_shape())),
      result_(dtype == DType::float32 ? reals_ : Tensor({dtype, input.item_shape(), {}})),
      target_{gives_pixels_ ? result_.mutable_view().as<uint8_t>() : nullptr,
              as_nchw(dense_strides(result_.shape()), *input.layout)},
      columns_(6, ColumnPlan(input.image_size()[2])),
      fractions_(input.image_size()[2]) {}

FrameReader::FrameReader(const Port& input, const Type& levels, const kernels::KernelSet& kernels)
    : FrameReader(input, DType::uint8, kernels) {
  gives_pixels_ = true;
  levels_ = {true, levels.quantization->scale(), levels.quantization->zero_point};
  reals_ = Tensor(Type::float32({0}));
  result_ = Tensor(levels);
  target_.first = result_.mutable_view().as<uint8_t>();
  // Most often, quantizing just undoes the normalization.
  bool is_idle = true;
  for (int64_t c = 0; c < input.preprocessing->channels(); ++c) {
    for (int pixel = 0; is_idle && pixel <= UINT8_MAX; ++pixel) {
      is_idle = level_of(static_cast<float>(pixel), c) == pixel;
    }
  }
  if (is_idle) levels_ = {};
}

uint8_t FrameReader::level_of(float pixel, int64_t channel) const {
  if (!levels_.quantized) {
    return static_cast<uint8_t>(std::lrint(target_.from_rgb({pixel, pixel, pixel})[channel]));
  }
  const float real = input_.preprocessing->normalize(pixel, channel);
  std::byte level{};
  kernels_.unary({}, {reinterpret_cast<const std::byte*>(&real), {}}, {&level, levels_}, 1);
  return std::to_integer<uint8_t>(level);
}

void FrameReader::redirect(const Bytes& bytes) {
  target_ = bytes;
  forget();
}

void FrameReader::plan(const Frame& frame, const Placement& placement) {
  const int64_t first = std::max<int64_t>(placement.x.offset, 0);
  row_ = {};
  row_.count = std::min(placement.x.offset + placement.x.scaled, std::ssize(fractions_)) - first;
  for (int64_t i = 0; i < row_.count; ++i) {
    const Taps taps = taps_at(placement.x, first + i);
    fractions_[i] = taps.fraction;
    if (taps.fraction != 0) row_.across = fractions_.data();
    for (size_t side = 0; side < columns_.size(); ++side) {
      const int64_t x = side % 2 == 0 ? taps.low : taps.high;
      columns_[side].offsets[i] = static_cast<int32_t>(frame.components()[side / 2].column(x));
    }
  }
  for (size_t c = 0; c < 3; ++c) {
    const int64_t bytes = frame.components()[c].column(frame.size().width - 1) + 1;
    row_.components[c].left = columns_[2 * c].finish(row_.count, bytes);
    row_.components[c].right = columns_[2 * c + 1].finish(row_.count, bytes);
  }
  row_.channel_step = target_.strides[1];
  row_.pixel_step = target_.strides[3];
  if (gives_pixels_) {
    row_.bytes = target_.first + first * row_.pixel_step;
    row_.levels = levels_;
  } else {
    row_.output = reals_.mutable_view().as<float>() + first * row_.pixel_step;
  }
  set_channels(row_, frame.to_rgb(), target_.from_rgb, *input_.preprocessing);
  if (input_.preprocessing->pads()) pad(placement);
}

void FrameReader::pad(const Placement& placement) {
  const auto [channels, height, width] = input_.image_size();
  const auto [item, plane, row, step] = target_.strides.as<4>();
  const auto grey = static_cast<float>(input_.preprocessing->pad_value);
  for (int64_t c = 0; c < channels; ++c) {
    const auto fill = [&, height = height, width = width, plane = plane, row = row, step = step](
                          auto* first, auto value) {
      for (int64_t y = 0; y < height; ++y) {
        auto* own = first + c * plane + y * row;
        const bool is_beside =
            y >= placement.y.offset && y < placement.y.offset + placement.y.scaled;
        const int64_t left = is_beside ? std::max<int64_t>(placement.x.offset, 0) : width;
        for (int64_t x = 0; x < left; ++x) own[x * step] = value;
        for (int64_t x = left + row_.count; x < width; ++x) own[x * step] = value;
      }
    };
    if (gives_pixels_) {
      fill(target_.first, level_of(grey, c));
    } else {
      fill(reals_.mutable_view().as<float>(), input_.preprocessing->normalize(grey, c));
    }
  }
}

void FrameReader::read_row(const Frame& frame, const Span& span, int64_t y) const {
  kernels::PixelRow row = row_;
  const Taps taps = taps_at(span, y);
  const Taps next = taps_at(span, std::min(y + 1, span.offset + span.scaled - 1));
  for (int c = 0; c < 3; ++c) {
    const Frame::Component& own = frame.components()[c];
    row.components[c].upper = own.row(taps.low);
    row.components[c].lower = own.row(taps.fraction == 0 ? taps.low : taps.high);
    // A camera's frame is in no cache, and the processor does not foresee the rows that we skip.
    const int64_t end = c > 0 && own.step > 1 && own.first - frame.components()[c - 1].first == 1
                            ? 0
                            : own.column(frame.size().width - 1);
    for (int64_t at = 0; at < end; at += 64) __builtin_prefetch(own.row(next.low) + at);
  }
  row.down = taps.fraction;
  if (gives_pixels_) {
    row.bytes += y * target_.strides[2];
  } else {
    row.output += y * target_.strides[2];
  }
  kernels_.convert_pixels(row);
}

void FrameReader::store_integers() {
  if (const auto& levels = input_.levels; levels && !input_.takes_pixels()) {
    for (float& value : reals_.mutable_values<float>()) {
      value = std::nearbyint(value / levels->scale()) + static_cast<float>(levels->zero_point);
    }
    forget();
  }
  convert_elements(reals_.view(), result_.mutable_view());
}

const Tensor& FrameReader::read(const Frame& given, ThreadPool* pool) {
  Placement placement = place(given.size(), input_);
  const int64_t height = input_.image_size()[1];
  const Frame frame = input_.preprocessing->antialias
                          ? antialiaser_.resize(given, placement, {std::ssize(fractions_), height})
                          : given;
  const std::pair form(given.camera(), given.standard);
  if (planned_ != form) plan(frame, placement);
  planned_ = form;
  const int64_t top = std::max<int64_t>(placement.y.offset, 0);
  const int64_t rows = std::min(placement.y.offset + placement.y.scaled, height) - top;

  constexpr int64_t band = 16;
  const auto read_band = [&](int64_t index, int /*thread*/) {
    for (int64_t y = index * band; y < std::min((index + 1) * band, rows); ++y) {
      read_row(frame, placement.y, top + y);
    }
  };
  if (pool != nullptr) {
    pool->for_each_in_place(ceil_div(rows, band), read_band);
  } else {
    for (int64_t index = 0; index * band < rows; ++index) read_band(index, 0);
  }
  if (!gives_pixels_ && result_.type() != reals_.type()) store_integers();
  return result_;
}

Tensor preprocess(const Frame& frame, const Port& input, DType dtype) {
  return FrameReader(input, dtype).read(frame);
}

Tensor stretched(const Frame& frame, ImageSize size, bool antialias) {
  Preprocessing plain;
  plain.antialias = antialias;
  return preprocess(frame, {{}, {1, size.height, size.width, 3}, {}, Layout::nhwc, plain},
                    DType::uint8);
}

Image seen_in(const Tensor& values, const Port& input) {
  const Preprocessing& preprocessing = input.preprocessing.value();
  const auto [channels, height, width] = input.image_size();
  const Strides strides = as_nchw(dense_strides(input.item_shape()), input.layout.value());
  const Tensor reals = values.converted(DType::float32);
  const Quantization levels =
      input.levels && !input.takes_pixels() ? *input.levels : Quantization{{1}, 0};
  Image image{width, height, std::vector<uint8_t>(3 * width * height)};
  for (int64_t part = 0; part < 3; ++part) {
    const int64_t c = (preprocessing.color == Color::bgr ? 2 - part : part) % channels;
    const float* from = reals.values<float>().data() + c * strides[1];
    const float deviation = preprocessing.deviation[c % preprocessing.deviation.size()];
    const float mean = preprocessing.mean[c % preprocessing.mean.size()];
    const auto zero = static_cast<float>(levels.zero_point);
    const float scale = levels.scale();
    uint8_t* to = image.rgb.data() + part;
    for (int64_t at = 0, count = width * height, step = strides[3]; at < count; ++at) {
      const float pixel = (from[at * step] - zero) * scale * deviation + mean;
      to[3 * at] = static_cast<uint8_t>(pixel > 0 ? std::min(pixel + 0.5F, 255.0F) : 0);
    }
  }
  return image;
}

}  // namespace edgewise
