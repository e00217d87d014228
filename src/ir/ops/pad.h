#pragma once

#include "ir/ops/common.h"
#include "kernels/reference/scalar.h"
#include "kernels/strided.h"

namespace edgewise {

enum class Padding { constant, edge, reflect, wrap };
constexpr auto names(Padding) { return std::array{"constant", "edge", "reflect", "wrap"}; }

struct Pad {
  static constexpr std::string_view name = "pad";
  static constexpr Traits traits{.moves_data = true};

  PerAxis before;
  PerAxis after;
  Padding mode = Padding::constant;
  float value = 0;

  static void fields(auto& self, auto&& field) {
    field("before", self.before);
    field("after", self.after);
    field("mode", self.mode);
    field("value", self.value);
  }

  Pad reordered(const Permutation& order) const {
    return {permute(before, order), permute(after, order), mode, value};
  }

  Type infer(Types in) const {
    Type type = in[0];
    require(before.rank() == type.shape.rank() && after.rank() == type.shape.rank() &&
                (mode == Padding::constant || type.elements() > 0),
            "the padding does not fit an input of shape ", type.shape);
    for (int axis = 0; axis < before.rank(); ++axis) {
      check_shape({before[axis]});
      check_shape({after[axis]});
      type.shape[axis] += before[axis] + after[axis];
    }
    return type;
  }

  void evaluate(Inputs in, View output) const {
    const Shape& from = in[0].shape();
    const int64_t size = element_size(output.type().dtype);
    const Strides strides = dense_strides(output.shape());
    if (mode == Padding::constant) fill(output);
    std::byte* corner = output.data();
    for (int axis = 0; axis < from.rank(); ++axis) corner += before[axis] * strides[axis] * size;
    kernels::copy_strided(from, size, in[0].data(), dense_strides(from), corner, strides);
    if (mode == Padding::constant) return;

    // Axis by axis, copy each slab of the border from the slab inside that it mirrors.
    for (int axis = 0; axis < from.rank(); ++axis) {
      Shape slab = output.shape();
      slab[axis] = 1;
      const auto slab_at = [&](int64_t index) {
        return output.data() + (index + before[axis]) * strides[axis] * size;
      };
      for (int64_t index = -before[axis]; index < from[axis] + after[axis]; ++index) {
        if (index >= 0 && index < from[axis]) continue;
        kernels::copy_strided(slab, size, slab_at(source(index, from[axis])), strides,
                              slab_at(index), strides);
      }
    }
  }

 private:
  void fill(View output) const {
    const auto& q = output.type().quantization;
    const int32_t top = top_level(output.type().dtype);
    const float level =
        q ? static_cast<float>(scalar::quantize(value, q->scale(), q->zero_point, top)) : value;
    with_element_type(output.type().dtype, [&]<class T>(T) {
      T stored{};
      convert_elements({Type::float32({}), reinterpret_cast<const std::byte*>(&level)},
                       {{output.type().dtype, {}, {}}, reinterpret_cast<std::byte*>(&stored)});
      std::fill_n(output.as<T>(), output.elements(), stored);
    });
  }

  int64_t source(int64_t index, int64_t size) const {
    if (mode == Padding::edge || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
    const int64_t period = mode == Padding::wrap ? size : 2 * (size - 1);
    const int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase;
  }
};

}  // namespace edgewise
