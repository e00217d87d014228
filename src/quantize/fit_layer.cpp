#include "quantize/fit_layer.h"

#include <cmath>
#include <numeric>

#include "ir/emulator.h"
#include "kernels/dispatch.h"
#include "quantize/group_fit.h"

namespace edgewise {
namespace {

/// Replaces each value by the function's slope there.
void to_slopes(const Pointwise& f, std::span<float> values) {
  constexpr float step = 1.0F / 128;
  std::vector<float> further(values.begin(), values.end());
  for (float& x : further) x += step;
  for (const std::span<float> side : {values, std::span(further)}) {
    std::byte* bytes = std::as_writable_bytes(side).data();
    kernels::selected_kernels().unary(f, {bytes, {}}, {bytes, {}}, std::ssize(side));
  }
  for (size_t i = 0; i < values.size(); ++i) values[i] = (further[i] - values[i]) / step;
}

class LayerFitter {
 public:
  LayerFitter(const LayerToFit& layer, const Patches& patches, ThreadPool& pool)
      : layer_(layer),
        patches_(patches),
        pool_(pool),
        depth_(patches.depth()),
        filters_(patches.filters()),
        top_(static_cast<float>(top_level(layer.stored_weights.dtype))),
        per_channel_(layer.stored_weights.quantization->scales.size() > 1),
        fits_(layer.conv.groups) {}

  IntegerFilters to_nearest() const {
    return with_corrected_bias(nearest_levels(layer_.weights, layer_.stored_weights));
  }

  IntegerFilters with_feedback(const FitMethod& method) {
    for_each_group([&](int64_t group, ThreadPool& pool) {
      fits_[group].emplace(patches_, group, matrix_of(layer_.weights, group),
                           method.refit && layer_.is_within_reach, pool);
    });
    std::vector<float> scales = widest_scales(false);
    if (!per_channel_ || layer_.stored_weights.dtype == DType::int4) clip_outliers(scales);
    const bool pair_safe =
        method.pair_safe_tolerance && widen_for_pairs(scales, *method.pair_safe_tolerance);

    Tensor levels(Type{layer_.stored_weights.dtype, layer_.weights.shape(),
                       Quantization{per_channel_ ? scales : std::vector{scales[0]}}});
    for_each_group([&](int64_t group, ThreadPool& pool) {
      const Matrix rounded = fits_[group]->rounded(
          std::span(scales).subspan(group * filters_, filters_), top_, pair_safe, pool);
      for_each_weight(group, [&](int64_t position, int64_t filter, int64_t index) {
        levels.mutable_view().as<int8_t>()[index] = static_cast<int8_t>(rounded(position, filter));
      });
    });
    if (method.reaches_top_level) stretch_to_top_level(levels);
    return with_corrected_bias(levels);
  }

 private:
  void for_each_group(FunctionRef<void(int64_t, ThreadPool&)> work) const {
    if (fits_.size() == 1) return work(0, pool_);
    pool_.for_each(std::ssize(fits_), [&](int64_t group, int) {
      ThreadPool alone(1);
      work(group, alone);
    });
  }

  /// Error feedback may have taken a step or two off a filter's largest weight.
  void stretch_to_top_level(Tensor& levels) const {
    const auto magnitude = [](int8_t level) { return std::abs(level); };
    for (int64_t first = 0; first < levels.elements(); first += depth_) {
      const std::span filter = levels.mutable_values<int8_t>().subspan(first, depth_);
      int8_t& largest = *std::ranges::max_element(filter, {}, magnitude);
      if (magnitude(largest) < 0.9F * top_) continue;  // Its bias has set its scale.
      largest = static_cast<int8_t>(std::copysign(top_, largest));
    }
  }

  /// Visits `(position in a patch, filter in the group, index in the weights)`.
  template <class Visit>
  void for_each_weight(int64_t group, Visit visit) const {
    const int64_t taps = layer_.conv.window.taps();
    const int64_t channels = depth_ / taps;
    int64_t index = group * filters_ * depth_;
    for (int64_t filter = 0; filter < filters_; ++filter) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t tap = 0; tap < taps; ++tap) visit(tap * channels + channel, filter, index++);
      }
    }
  }

  Matrix matrix_of(const Tensor& weights, int64_t group) const {
    Matrix matrix(depth_, filters_);
    for_each_weight(group, [&](int64_t position, int64_t filter, int64_t index) {
      matrix(position, filter) = weights.view().as<float>()[index];
    });
    return matrix;
  }

  float least_scale(int64_t filter) const {
    return static_cast<float>(2 * least_filter_scale(layer_.bias.values<float>()[filter],
                                                     layer_.input.quantization->scale()));
  }

  /// For each filter, under which no target is clipped, nor with `of_pairs` a sum of two.
  std::vector<float> widest_scales(bool of_pairs) const {
    std::vector<float> scales(layer_.bias.elements());
    for (size_t group = 0; group < fits_.size(); ++group) {
      const Matrix& target = fits_[group]->target();
      float* own = &scales[group * filters_];
      for (int64_t k = 0; k < depth_; ++k) {
        for (int64_t m = 0; m < filters_; ++m) {
          const float pair = of_pairs ? target(k, m) + target(k ^ 1, m) : 0;
          own[m] = std::max({own[m], std::abs(target(k, m)), std::abs(pair)});
        }
      }
    }
    for (int64_t m = 0; m < std::ssize(scales); ++m) {
      scales[m] = std::max(scales[m] / top_, least_scale(m));
    }
    if (!per_channel_) {
      std::fill(scales.begin(), scales.end(), *std::max_element(scales.begin(), scales.end()));
    }
    return scales;
  }

  /// For each filter, the variance that rounding to nearest adds to its output.
  std::vector<float> nearest_noise(std::span<const float> scales) const {
    std::vector<float> noise(scales.size());
    for (size_t group = 0; group < fits_.size(); ++group) {
      const size_t first = group * filters_;
      for (int64_t k = 0; k < depth_; ++k) {
        const float* target = fits_[group]->target().row(k);
        const float variance = fits_[group]->variance(k);
        for (int64_t m = 0; m < filters_; ++m) {
          const float steps = formulas::clamp(target[m] / scales[first + m], -top_, top_);
          const float level = steps + formulas::rounding_bias - formulas::rounding_bias;
          const float error = target[m] - level * scales[first + m];
          noise[first + m] += variance * error * error;
        }
      }
    }
    return noise;
  }

  /// Few levels, or one scale for all filters, are better spent on the many than on the largest.
  void clip_outliers(std::vector<float>& scales) const {
    constexpr int candidates = 24;
    std::vector<std::vector<float>> tried(candidates, scales);
    std::vector<std::vector<float>> noise(candidates);
    pool_.for_each(candidates, [&](int64_t index, int) {
      const float share = 1 - static_cast<float>(index) / 32;
      for (float& scale : tried[index]) scale *= share;
      noise[index] = nearest_noise(tried[index]);
      if (per_channel_) return;
      const float total = std::accumulate(noise[index].begin(), noise[index].end(), 0.0F);
      std::fill(noise[index].begin(), noise[index].end(), total);
    });
    float floor = 0;
    for (int64_t m = 0; !per_channel_ && m < std::ssize(scales); ++m) {
      floor = std::max(floor, least_scale(m));
    }
    for (int64_t m = 0; m < std::ssize(scales); ++m) {
      int best = 0;
      for (int index = 1; index < candidates; ++index) {
        if (noise[index][m] < noise[best][m]) best = index;
      }
      scales[m] = std::max({tried[best][m], floor, least_scale(m)});
    }
  }

  /// Does so if that adds little to the noise that the layer makes anyway, by rounding its input,
  /// its weights and its output.
  bool widen_for_pairs(std::vector<float>& scales, double tolerated) const {
    if (layer_.weights.shape()[1] % 2 != 0 || layer_.input.dtype != DType::uint8 ||
        layer_.stored_weights.dtype != DType::int8) {
      return false;
    }
    const auto step_noise = [](const Type& type) {
      return type.is_quantized() ? std::pow(type.quantization->scale(), 2) / 12 : 0;
    };
    const std::vector<float> wider = widest_scales(true);
    double noise = step_noise(layer_.output) * static_cast<double>(scales.size());
    const double input_noise = step_noise(layer_.input);
    for (const double w : layer_.weights.values<float>()) noise += w * w * input_noise;
    double added = 0;
    for (size_t group = 0; group < fits_.size(); ++group) {
      const double unit = fits_[group]->rounding_noise();
      for (size_t m = group * filters_; m < (group + 1) * filters_; ++m) {
        noise += unit * scales[m] * scales[m];
        added += unit * (wider[m] * wider[m] - scales[m] * scales[m]);
      }
    }
    if (added > tolerated * noise) return false;
    scales = wider;
    return true;
  }

  IntegerFilters with_corrected_bias(const Tensor& levels) const {
    const Tensor rounded = dequantized(levels);
    Tensor bias(layer_.bias.type());
    for_each_group([&](int64_t group, ThreadPool& pool) {
      const std::span<float> own = bias.mutable_values<float>().subspan(group * filters_, filters_);
      const Matrix weights = matrix_of(rounded, group);
      const Matrix unrounded = matrix_of(layer_.weights, group);
      std::vector<double> found(filters_);
      std::vector<double> local(filters_);
      for (int64_t k = 0; k < depth_; ++k) {
        const double mean = patches_.mean_input(group, k);
        for (int64_t m = 0; m < filters_; ++m) {
          found[m] += mean * weights.row(k)[m];
          local[m] += mean * unrounded.row(k)[m];
        }
      }
      std::vector<double> shortfalls(filters_);  // Of the mean output, with the bias so far.
      for (int64_t m = 0; m < filters_; ++m) {
        // Earlier errors mostly shrink the signal. Only a refit undoes that; a shift would not.
        local[m] += layer_.bias.values<float>()[group * filters_ + m];
        const double upstream = patches_.mean_output(group * filters_ + m) - local[m];
        const double trust = fits_[group] ? fits_[group]->trust(m) : 0;
        own[m] = static_cast<float>(local[m] + trust * upstream - found[m]);
        shortfalls[m] = (1 - trust) * upstream;
      }
      if (layer_.activation != nullptr && layer_.is_within_reach) {
        correct_where_active(group, weights, shortfalls, own, pool);
      }
    });
    return {levels, bias_levels(bias, layer_.input, levels.type())};
  }

  /// Adds the mean error over the places where the activation passes an error on.
  void correct_where_active(int64_t group, const Matrix& weights,
                            std::span<const double> shortfalls, std::span<float> bias,
                            ThreadPool& pool) const {
    constexpr int64_t rows_at_once = 512;
    constexpr double places_of_doubt = 8;
    std::vector<double> errors(filters_);
    std::vector<double> totals(filters_, places_of_doubt / static_cast<double>(patches_.count()));
    const Matrix all_inputs(std::min(patches_.count(), rows_at_once), depth_);
    const Matrix all_outputs(all_inputs.rows(), filters_);
    const Matrix slopes(all_inputs.rows(), filters_);
    for (int64_t first = 0; first < patches_.count(); first += rows_at_once) {
      const int64_t rows = std::min(rows_at_once, patches_.count() - first);
      const Matrix y = all_outputs.row_range(0, rows);
      patches_.take(group, first, all_inputs.row_range(0, rows), y, pool);
      add_product(y, -1, all_inputs.row_range(0, rows), weights, pool);
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(patches_.real_outputs(first + row) + group * filters_, filters_,
                    slopes.row(row));
      }
      to_slopes(*layer_.activation, {slopes.row(0), static_cast<size_t>(rows * filters_)});
      for (int64_t row = 0; row < rows; ++row) {
        const double weight = patches_.weight(first + row);
        const double root = std::sqrt(weight);
        for (int64_t m = 0; m < filters_; ++m) {
          const double gate = slopes.row(row)[m] * slopes.row(row)[m];
          errors[m] += gate * (root * y.row(row)[m] + weight * shortfalls[m]);
          totals[m] += gate * weight;
        }
      }
    }
    for (int64_t m = 0; m < filters_; ++m) {
      if (std::isfinite(errors[m] / totals[m])) {
        bias[m] += static_cast<float>(errors[m] / totals[m]);
      }
    }
  }

  const LayerToFit& layer_;
  const Patches& patches_;
  ThreadPool& pool_;
  int64_t depth_;
  int64_t filters_;  ///< Of one group.
  float top_;
  bool per_channel_;
  std::vector<std::optional<GroupFit>> fits_;
};

}  // namespace

IntegerFilters fit_layer(const LayerToFit& layer, const LayerData& data, const FitMethod& method,
                         ThreadPool& pool) {
  constexpr int64_t least_depth = 384;
  constexpr int64_t most_depth = 5120;  // The covariance takes memory as the square of the depth.
  const int64_t depth = Conv::depth(layer.stored_weights);
  const bool feeds_back = method.error_feedback && depth <= most_depth;
  const int64_t rows = method.rows_per_weight * std::max(feeds_back ? depth : 0, least_depth);
  const Patches patches(layer.conv, data, rows, pool);
  LayerFitter fitter(layer, patches, pool);
  return feeds_back ? fitter.with_feedback(method) : fitter.to_nearest();
}

}  // namespace edgewise
