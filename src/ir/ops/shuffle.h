#pragma once

#include "ir/ops/common.h"
#include "ir/ops/strided_copy.h"

namespace edgewise {

enum class Shuffling { channel_shuffle, depth_to_space, space_to_depth };
constexpr auto names(Shuffling) {
  return std::array{"channel_shuffle", "depth_to_space", "space_to_depth"};
}

/// Regroups an image's channels, or trades them for pixels. Each is a reshape, a transpose and
/// another reshape, but a target may run it though it has no tensor of five or six axes.
struct Shuffle {
  static constexpr std::string_view name = "shuffle";
  static constexpr Traits traits{.moves_data = true};

  Shuffling function = Shuffling::channel_shuffle;
  int32_t factor = 1;  ///< The number of groups, or the side of a block of pixels.
  /// A block's pixels are adjacent channels, as in PyTorch. ONNX calls it CRD, and the other DCR.
  bool block_last = false;

  static void fields(auto& self, auto&& field) {
    field("function", self.function);
    field("factor", self.factor);
    field("block_last", self.block_last);
  }

  struct Parts {
    Shape split;
    Permutation order;
    Shape result;
  };

  Parts parts(const Shape& input) const {
    const auto [n, c, h, w] = input.as<4>();
    const int64_t f = factor;
    if (function == Shuffling::channel_shuffle) {
      return {{n, f, c / f, h, w}, {0, 2, 1, 3, 4}, input};
    }
    if (function == Shuffling::space_to_depth) {
      return {{n, c, h / f, f, w / f, f},
              block_last ? Permutation{0, 1, 3, 5, 2, 4} : Permutation{0, 3, 5, 1, 2, 4},
              {n, c * f * f, h / f, w / f}};
    }
    const int64_t depth = c / f / f;
    const Shape result{n, depth, h * f, w * f};
    return block_last ? Parts{{n, depth, f, f, h, w}, {0, 1, 4, 2, 5, 3}, result}
                      : Parts{{n, f, f, depth, h, w}, {0, 3, 4, 1, 5, 2}, result};
  }

  Type infer(Types in) const {
    require(factor > 0 && factor <= UINT16_MAX, "a shuffle has the factor ", factor);
    const Parts p = parts(in[0].shape);
    check_shape(p.split);
    require(p.split.product() == in[0].elements(), "the factor ", factor,
            " does not divide the shape ", in[0].shape);
    return in[0].with_shape(p.result);
  }

  void evaluate(Inputs in, View output) const {
    const Parts p = parts(in[0].shape());
    const Shape moved = permute(p.split, p.order);
    kernels::copy_strided(moved, element_size(output.type().dtype), in[0].data(),
                          permute(dense_strides(p.split), p.order), output.data(),
                          dense_strides(moved));
  }
};

}  // namespace edgewise
