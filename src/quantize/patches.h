#pragma once

#include "ir/graph.h"
#include "quantize/matrix.h"

namespace edgewise {

/// A convolution's tensors on some samples, channels-last.
struct LayerData {
  std::span<const Tensor> inputs;  ///< In the quantized network.
  std::span<const Tensor> real_inputs;
  std::span<const Tensor> real_outputs;
};

/// Some of the places where a convolution reads, spread over all the samples. A patch lists one
/// group's inputs under the window by tap, then channel.
///
/// A place counts less where the input is much further from float than is usual. In a letterbox's
/// bars every pixel rounds alike and errors pile up; a fit to those would harm the image.
class Patches {
 public:
  Patches(const Conv& conv, const LayerData& data, int64_t most, ThreadPool& pool);

  int64_t count() const { return std::ssize(places_); }
  int64_t depth() const { return taps_ * channels_; }
  int64_t filters() const { return filters_; }  ///< Of one group.

  float mean_input(int64_t group, int64_t position) const {
    return mean_inputs_[position / channels_ * in_[3] + group * channels_ + position % channels_];
  }
  float mean_output(int64_t filter) const { return mean_outputs_[filter]; }
  float weight(int64_t place) const { return places_[place].weight; }
  /// Of all filters.
  const float* real_outputs(int64_t index) const;

  /// Fills the matrices' rows with the patches from `first` on, and with the float outputs there.
  /// Both are taken from their means and weighted, so that their products add up to covariances.
  void take(int64_t group, int64_t first, const Matrix& inputs, const Matrix& outputs,
            ThreadPool& pool) const;

 private:
  struct Place {
    int64_t sample = 0;
    int64_t pixel = 0;  ///< Of the output.
    float weight = 0;   ///< They add up to 1.
  };

  void choose_places(const Conv& conv, int64_t most);
  void weigh_places(ThreadPool& pool);
  void find_means(ThreadPool& pool);
  /// Channels of the input under one tap, as real numbers.
  void read(int64_t place, int64_t tap, int64_t first, int64_t count, float* to) const;

  LayerData data_;
  Shape in_;
  Shape out_;
  int64_t taps_;
  int64_t channels_;
  int64_t filters_;
  std::vector<Place> places_;
  std::vector<int32_t> sources_;  ///< For each place and tap, the input's pixel, or -1 in padding.
  std::vector<float> mean_inputs_;  ///< By tap, then channel.
  std::vector<float> mean_outputs_;
};

}  // namespace edgewise
