#include "quantize/patches.h"

#include <cmath>
#include <numbers>

namespace edgewise {
namespace {

template <class T>
void add_elements(std::span<const T> values, std::span<int32_t> sums) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
}

}  // namespace

Patches::Patches(const Conv& conv, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                 ThreadPool& pool)
    : conv_(conv),
      inputs_(inputs),
      outputs_(outputs),
      in_(inputs[0].shape()),
      out_(outputs[0].shape()),
      channels_(in_[3] / conv.groups),
      mean_inputs_(conv.window.taps() * in_[3]),
      mean_outputs_(out_[3]) {
  const Quantization& levels = *inputs[0].type().quantization;
  std::vector<int32_t> sums(in_.product(), -levels.zero_point * static_cast<int>(inputs.size()));
  for (const Tensor& input : inputs) {
    input.type().dtype == DType::uint8 ? add_elements(input.values<uint8_t>(), sums)
                                       : add_elements(input.values<uint16_t>(), sums);
  }
  const int64_t pixels = out_.part(0, 3).product();
  pool.for_each(conv.window.taps(), [&](int64_t tap, int) {
    std::vector<double> total(in_[3]);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const std::optional<int64_t> at = source(pixel, tap);
      for (int64_t c = 0; at && c < in_[3]; ++c) total[c] += sums[*at * in_[3] + c];
    }
    for (int64_t c = 0; c < in_[3]; ++c) {
      mean_inputs_[tap * in_[3] + c] = total[c] * levels.scale() / static_cast<double>(count());
    }
  });

  std::vector<std::vector<double>> totals(outputs.size());
  pool.for_each(std::ssize(outputs), [&](int64_t sample, int) {
    std::vector<double> total(out_[3]);
    const float* y = outputs[sample].view().as<float>();
    for (int64_t pixel = 0; pixel < pixels; ++pixel, y += std::ssize(total)) {
      for (size_t c = 0; c < total.size(); ++c) total[c] += y[c];
    }
    totals[sample] = std::move(total);
  });
  for (const std::vector<double>& total : totals) {
    for (int64_t c = 0; c < out_[3]; ++c)
      mean_outputs_[c] += total[c] / static_cast<double>(count());
  }
}

std::optional<int64_t> Patches::source(int64_t pixel, int64_t tap) const {
  const auto& [y, x] = conv_.window;
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };  // Divides faster.
  const int32_t line = narrow(pixel) / narrow(out_[2]);
  const int64_t row = int64_t{line % narrow(out_[1])} * y.stride +
                      int64_t{narrow(tap) / x.kernel} * y.dilation - y.pad_before;
  const int64_t column = int64_t{narrow(pixel) % narrow(out_[2])} * x.stride +
                         int64_t{narrow(tap) % x.kernel} * x.dilation - x.pad_before;
  if (row < 0 || row >= in_[1] || column < 0 || column >= in_[2]) return std::nullopt;
  return (line / narrow(out_[1]) * in_[1] + row) * in_[2] + column;
}

void Patches::read(const Tensor& input, int64_t first, int64_t count, float* to) const {
  const Quantization& levels = *input.type().quantization;
  const auto dequantize = [&](const auto* from) {
    std::transform(from + first, from + first + count, to,
                   [scale = levels.scale(), zero = levels.zero_point](int32_t level) {
                     return scalar::dequantize(level, scale, zero);
                   });
  };
  input.type().dtype == DType::uint8 ? dequantize(input.view().as<uint8_t>())
                                     : dequantize(input.view().as<uint16_t>());
}

void Patches::take(int64_t group, int64_t first, int64_t taken, const Matrix& inputs,
                   const Matrix& outputs, ThreadPool& pool) const {
  constexpr int64_t rows_per_task = 32;
  const int64_t pixels = out_.part(0, 3).product();
  const auto fill = [&](int64_t row) {
    // One from each equal share of the patches, at a place that never falls into step with rows.
    const int64_t begin = (first + row) * count() / taken;
    const int64_t share = (first + row + 1) * count() / taken - begin;
    const double turns = static_cast<double>(first + row) * std::numbers::phi;
    const int64_t index =
        begin + static_cast<int64_t>((turns - std::floor(turns)) * static_cast<double>(share));
    for (int64_t tap = 0; tap < conv_.window.taps(); ++tap) {
      float* x = &inputs(row, tap * channels_);
      if (const std::optional<int64_t> at = source(index % pixels, tap)) {
        read(inputs_[index / pixels], *at * in_[3] + group * channels_, channels_, x);
      } else {
        std::fill_n(x, channels_, 0.0F);
      }
      const double* means = &mean_inputs_[tap * in_[3] + group * channels_];
      for (int64_t c = 0; c < channels_; ++c) x[c] -= static_cast<float>(means[c]);
    }
    const int64_t count = outputs.columns();
    const float* y = outputs_[index / pixels].view().as<float>() + index % pixels * out_[3];
    for (int64_t c = 0; c < count; ++c) {
      outputs.row(row)[c] =
          y[group * count + c] - static_cast<float>(mean_outputs_[group * count + c]);
    }
  };
  pool.for_each(ceil_div(inputs.rows(), rows_per_task), [&](int64_t task, int) {
    const int64_t end = std::min(inputs.rows(), (task + 1) * rows_per_task);
    for (int64_t row = task * rows_per_task; row < end; ++row) fill(row);
  });
}

}  // namespace edgewise
