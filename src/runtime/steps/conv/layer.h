#pragma once

#include "base/aligned_buffer.h"
#include "kernels/packing.h"
#include "runtime/steps/post_ops.h"

namespace edgewise::runtime {

/// The order in which a kernel multiplies a filter's weights.
struct Arrangement {
  static constexpr int32_t unused = -1;

  int64_t runs = 0;
  int64_t run_length = 0;
  /// Where the weight for each place of each run is in the filter, or `unused`.
  std::vector<int32_t> sources;
  /// Neighbouring pixels that count as one with further filters, so that thin layers fill vectors.
  int64_t pixels = 1;
  int64_t shift = 0;  ///< The places in a run from one of those to the next.

  /// Runs of `taps_per_run` taps, each with all its channels.
  static Arrangement by_taps(const Shape& weights, int64_t taps_per_run);
};

/// A convolution's weights, packed for one kernel, and all that becomes of its sums.
class Layer {
 public:
  struct Block {
    int64_t group = 0;
    int64_t first_filter = 0;
    kernels::Filters filters;  ///< Without the runs' offsets.
  };

  /// No block has filters of two `groups`.
  Layer(const Site& site, const kernels::ProductKernel& kernel, const Arrangement& arrangement,
        int64_t groups);

  std::span<const Block> blocks() const { return blocks_; }
  int64_t weight_bytes() const { return layout_.bytes() * groups_; }

  /// For a block's sums from `pixel` on, counted through the whole batch in the arrangement's
  /// units.
  kernels::Store store(const Call& call, const Block& block, int64_t pixel) const;

 private:
  template <class Stored, class Operand>
  void pack(const Tensor& weights, const Arrangement& arrangement);
  void start_sums(const Site& site, int32_t centre, bool in_two_parts);

  int64_t groups_;
  int64_t own_filters_;
  int64_t filters_;  ///< In each group, for all of the arrangement's pixels.
  kernels::PackedLayout layout_;
  AlignedBuffer weights_;
  AlignedBuffer initial_;
  AlignedBuffer initial_high_;
  std::vector<float> multipliers_;
  std::vector<Block> blocks_;
  PostOps post_ops_;
};

}  // namespace edgewise::runtime
