#pragma once

#include "runtime/steps/step.h"

namespace edgewise::runtime {

/// The nodes that are fused into a product, as its kernel takes them.
class PostOps {
 public:
  /// The kernel takes `together` rows of the result as one, and `padding` columns at most at once.
  PostOps(const Site& site, int64_t together, int64_t padding);
  PostOps(const PostOps&) = delete;
  PostOps& operator=(const PostOps&) = delete;

  /// For the sums from that row and column on. It has no multipliers.
  kernels::Store store(const Call& call, int64_t row, int64_t column) const;

 private:
  struct Operand {
    size_t input = 0;              ///< Which of the call's it is.
    int64_t rows = 1;              ///< After so many it starts again.
    std::vector<float> constants;  ///< Or a gain's.
    const std::byte* table = nullptr;
  };

  void add(const Site& site, const Fused& fused, int64_t together, int64_t padding);
  void absorb_last_clamp();

  std::vector<kernels::PostOp> ops_;
  std::vector<Operand> operands_;
  size_t inputs_;         ///< Of the call, so far.
  kernels::Store store_;  ///< Without addresses.
};

/// Whether neighbouring rows of the result, and of all operands, can be taken as one.
bool rows_can_join(const Site& site);

}  // namespace edgewise::runtime
