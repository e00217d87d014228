#include "quantize/patches.h"

#include <cmath>
#include <numbers>

namespace edgewise {
namespace {

void for_each_row(int64_t rows, ThreadPool& pool, FunctionRef<void(int64_t)> visit) {
  constexpr int64_t together = 64;
  pool.for_each(ceil_div(rows, together), [&](int64_t task, int) {
    for (int64_t row = task * together; row < std::min(rows, (task + 1) * together); ++row) {
      visit(row);
    }
  });
}

float median_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Patches::Patches(const Conv& conv, const LayerData& data, int64_t most, ThreadPool& pool)
    : data_(data),
      in_(data.inputs[0].shape()),
      out_(data.real_outputs[0].shape()),
      taps_(conv.window.taps()),
      channels_(in_[3] / conv.groups),
      filters_(out_[3] / conv.groups) {
  choose_places(conv, most);
  weigh_places(pool);
  find_means(pool);
}

void Patches::choose_places(const Conv& conv, int64_t most) {
  const auto& [y, x] = conv.window;
  const int64_t pixels = out_.part(0, 3).product();
  const int64_t all = pixels * std::ssize(data_.inputs);
  const int64_t taken = std::min(most, all);
  for (int64_t i = 0; i < taken; ++i) {
    // One from each equal share, at a point that never falls into step with the rows.
    const int64_t begin = i * all / taken;
    const int64_t share = (i + 1) * all / taken - begin;
    const double turn = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    const int64_t index = begin + static_cast<int64_t>(turn * static_cast<double>(share));
    places_.push_back({index / pixels, index % pixels});
    const int64_t line = index % pixels / out_[2];
    for (int64_t tap = 0; tap < taps_; ++tap) {
      const int64_t row = line % out_[1] * y.stride + tap / x.kernel * y.dilation - y.pad_before;
      const int64_t column =
          index % out_[2] * x.stride + tap % x.kernel * x.dilation - x.pad_before;
      const bool inside = row >= 0 && row < in_[1] && column >= 0 && column < in_[2];
      sources_.push_back(
          static_cast<int32_t>(inside ? (line / out_[1] * in_[1] + row) * in_[2] + column : -1));
    }
  }
}

void Patches::weigh_places(ThreadPool& pool) {
  constexpr float usual_spread = 1.5F;
  std::vector<float> errors(count());
  std::vector<float> signals(count());
  for_each_row(count(), pool, [&](int64_t place) {
    const int64_t pixel = sources_[place * taps_ + taps_ / 2];
    if (pixel < 0) return;
    std::vector<float> found(in_[3]);
    read(place, taps_ / 2, 0, in_[3], found.data());
    const float* real =
        data_.real_inputs[places_[place].sample].view().as<float>() + pixel * in_[3];
    for (const float value : found) {
      errors[place] += (value - *real) * (value - *real);
      signals[place] += *real * *real;
      ++real;
    }
  });
  const float usual_signal = median_of(signals);
  for (int64_t i = 0; i < count(); ++i) {
    errors[i] = std::fmin(std::fmax(errors[i] / (signals[i] + usual_signal), 1e-7F), 1e7F);
  }
  const float bound = usual_spread * median_of(errors);
  float total = 0;
  for (int64_t i = 0; i < count(); ++i) {
    const float share = std::min(bound / errors[i], 1.0F);
    total += places_[i].weight = share * share;
  }
  for (Place& place : places_) place.weight /= total;
}

void Patches::find_means(ThreadPool& pool) {
  mean_inputs_.resize(taps_ * in_[3]);
  mean_outputs_.resize(out_[3]);
  pool.for_each(taps_ + 1, [&](int64_t tap, int) {
    const bool of_outputs = tap == taps_;
    std::vector<float> values(in_[3]);
    std::vector<double> sums(of_outputs ? out_[3] : in_[3]);
    double total = 0;
    for (int64_t place = 0; place < count(); ++place) {
      if (!of_outputs) read(place, tap, 0, in_[3], values.data());
      const float* x = of_outputs ? real_outputs(place) : values.data();
      const double weight = places_[place].weight;
      for (size_t c = 0; c < sums.size(); ++c) sums[c] += weight * x[c];
      total += weight;
    }
    std::transform(sums.begin(), sums.end(),
                   of_outputs ? mean_outputs_.data() : &mean_inputs_[tap * in_[3]],
                   [&](double sum) { return static_cast<float>(sum / total); });
  });
}

const float* Patches::real_outputs(int64_t index) const {
  const Place& place = places_[index];
  return data_.real_outputs[place.sample].view().as<float>() + place.pixel * out_[3];
}

void Patches::read(int64_t place, int64_t tap, int64_t first, int64_t count, float* to) const {
  const int64_t pixel = sources_[place * taps_ + tap];
  if (pixel < 0) {
    std::fill_n(to, count, 0.0F);
    return;
  }
  const Tensor& input = data_.inputs[places_[place].sample];
  const Quantization& levels = *input.type().quantization;
  const auto dequantize = [&](const auto* all) {
    const auto* from = all + pixel * in_[3] + first;
    std::transform(from, from + count, to,
                   [scale = levels.scale(), zero = levels.zero_point](int32_t level) {
                     return scalar::dequantize(level, scale, zero);
                   });
  };
  input.type().dtype == DType::uint8 ? dequantize(input.view().as<uint8_t>())
                                     : dequantize(input.view().as<uint16_t>());
}

void Patches::take(int64_t group, int64_t first, const Matrix& inputs, const Matrix& outputs,
                   ThreadPool& pool) const {
  const auto centre = [](const float* values, const float* means, int64_t count, float factor,
                         float* to) {
    for (int64_t i = 0; i < count; ++i) to[i] = (values[i] - means[i]) * factor;
  };
  for_each_row(inputs.rows(), pool, [&](int64_t row) {
    const float factor = std::sqrt(weight(first + row));
    for (int64_t tap = 0; tap < taps_; ++tap) {
      float* x = &inputs(row, tap * channels_);
      read(first + row, tap, group * channels_, channels_, x);
      centre(x, &mean_inputs_[tap * in_[3] + group * channels_], channels_, factor, x);
    }
    centre(real_outputs(first + row) + group * filters_, &mean_outputs_[group * filters_],
           outputs.columns(), factor, outputs.row(row));
  });
}

}  // namespace edgewise
