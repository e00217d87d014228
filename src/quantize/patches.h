#pragma once

#include "ir/graph.h"
#include "quantize/matrix.h"

namespace edgewise {

/// What a convolution reads in the quantized network, and what it gives in the float one, on some
/// samples. A patch lists one group's inputs under the window by tap, then channel.
class Patches {
 public:
  /// Both are channels-last.
  Patches(const Conv& conv, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
          ThreadPool& pool);

  int64_t count() const { return std::ssize(inputs_) * out_.part(0, 3).product(); }
  int64_t depth() const { return conv_.window.taps() * channels_; }
  int64_t filters() const { return out_[3] / conv_.groups; }  ///< Of one group.

  // Over all patches.
  double mean_input(int64_t group, int64_t position) const {
    return mean_inputs_[position / channels_ * in_[3] + group * channels_ + position % channels_];
  }
  double mean_output(int64_t filter) const { return mean_outputs_[filter]; }

  /// Fills the matrices' rows with the patches from `first` on, of `taken` that are spread over
  /// all, and with their outputs. Both are taken from their means.
  void take(int64_t group, int64_t first, int64_t taken, const Matrix& inputs,
            const Matrix& outputs, ThreadPool& pool) const;

 private:
  /// The input pixel under a tap, or null in the padding.
  std::optional<int64_t> source(int64_t pixel, int64_t tap) const;
  void read(const Tensor& input, int64_t first, int64_t count, float* to) const;

  const Conv& conv_;
  std::span<const Tensor> inputs_;
  std::span<const Tensor> outputs_;
  Shape in_;
  Shape out_;
  int64_t channels_;
  std::vector<double> mean_inputs_;  ///< By tap, then channel.
  std::vector<double> mean_outputs_;
};

}  // namespace edgewise
