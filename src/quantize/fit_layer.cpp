#include "quantize/fit_layer.h"

#include <cmath>
#include <numeric>

#include "kernels/formulas.h"
#include "quantize/group_fit.h"

namespace edgewise {
namespace {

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
    const int64_t least_rows = depth_ < 32 ? 512 : 2048;
    const int64_t rows =
        std::min(patches_.count(), std::max(method.rows_per_weight * depth_, least_rows));
    for_each_group([&](int64_t group, ThreadPool& pool) {
      fits_[group].emplace(patches_, group, rows, weights_of(group), method.refit, pool);
    });
    std::vector<float> scales = widest_scales(false);
    if (!per_channel_ || layer_.stored_weights.dtype == DType::int4) clip_outliers(scales);
    const bool pair_safe = method.pair_safe && widen_for_pairs(scales);

    Tensor levels(Type{layer_.stored_weights.dtype, layer_.weights.shape(),
                       Quantization{per_channel_ ? scales : std::vector{scales[0]}}});
    for_each_group([&](int64_t group, ThreadPool& pool) {
      const Matrix rounded = fits_[group]->rounded(
          std::span(scales).subspan(group * filters_, filters_), top_, pair_safe, pool);
      for_each_weight(group, [&](int64_t position, int64_t filter, int64_t index) {
        levels.mutable_view().as<int8_t>()[index] = static_cast<int8_t>(rounded(position, filter));
      });
    });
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

  Matrix weights_of(int64_t group) const {
    Matrix matrix(depth_, filters_);
    for_each_weight(group, [&](int64_t position, int64_t filter, int64_t index) {
      matrix(position, filter) = layer_.weights.view().as<float>()[index];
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
  bool widen_for_pairs(std::vector<float>& scales) const {
    constexpr double tolerated = 0.05;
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
    Tensor bias(layer_.bias.type());
    for (int64_t group = 0; group < std::ssize(fits_); ++group) {
      std::vector<double> means(depth_);
      for (int64_t k = 0; k < depth_; ++k) means[k] = patches_.mean_input(group, k);
      std::vector<double> sums(filters_);
      for_each_weight(group, [&](int64_t position, int64_t filter, int64_t index) {
        sums[filter] += levels.view().as<int8_t>()[index] * means[position];
      });
      for (int64_t m = group * filters_; m < (group + 1) * filters_; ++m) {
        bias.mutable_values<float>()[m] = static_cast<float>(
            patches_.mean_output(m) - sums[m % filters_] * levels.type().quantization->scale(m));
      }
    }
    return {levels, bias_levels(bias, layer_.input, levels.type())};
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

IntegerFilters fit_layer(const LayerToFit& layer, const Patches& patches, const FitMethod& method,
                         ThreadPool& pool) {
  // The covariance takes memory as the square of the depth.
  constexpr int64_t most_depth = 5120;
  LayerFitter fitter(layer, patches, pool);
  return method.error_feedback && patches.depth() <= most_depth ? fitter.with_feedback(method)
                                                                : fitter.to_nearest();
}

}  // namespace edgewise
