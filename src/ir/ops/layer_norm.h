#pragma once

#include <cmath>

#include "ir/ops/common.h"

namespace edgewise {

/// Gives each line along `axis` zero mean and unit variance. Inputs: x, then a gain and a bias
/// that have x's rank and are long only along `axis`.
struct LayerNorm {
  static constexpr std::string_view name = "layer_norm";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3};

  int64_t axis = 0;
  float epsilon = 0;  ///< Added to the variance.

  static void fields(auto& self, auto&& field) {
    field("axis", self.axis);
    field("epsilon", self.epsilon);
  }

  LayerNorm reordered(const Permutation& order) const { return {inverse(order)[axis], epsilon}; }

  Shape line_of(const Shape& x) const {
    Shape line = Shape::filled(x.rank(), 1);
    line[axis] = x[axis];
    return line;
  }

  Type infer(Types in) const {
    for (const Type& type : in) require_float(type);
    check_axis(axis, in[0].shape);
    require(in[1].shape == line_of(in[0].shape) && in[2].shape == in[1].shape,
            "the gain and bias do not fit an input of shape ", in[0].shape);
    return in[0];
  }

  void evaluate(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(output.shape(), axis);
    for (int64_t line = 0; line < outer * inner; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const float* x = in[0].as<float>() + first;
      double mean = 0;
      for (int64_t i = 0; i < size; ++i) mean += x[i * inner];
      mean /= static_cast<double>(size);
      double squares = 0;
      for (int64_t i = 0; i < size; ++i) squares += (x[i * inner] - mean) * (x[i * inner] - mean);
      const double factor = 1 / std::sqrt(squares / static_cast<double>(size) + epsilon);
      for (int64_t i = 0; i < size; ++i) {
        output.as<float>()[first + i * inner] =
            static_cast<float>((x[i * inner] - mean) * factor) * in[1].as<float>()[i] +
            in[2].as<float>()[i];
      }
    }
  }

  /// A level q of the line normalizes to `(q - zero) * factor + offset`.
  struct Normalizer {
    int32_t zero;
    float factor;
    float offset;
  };

  /// From the exact sums of the line's levels and of their squares.
  Normalizer normalizer(uint64_t sum, uint64_t squares, uint64_t size, double scale) const {
    const uint64_t zero = sum / size;
    const auto count = static_cast<double>(size);
    const double rest = static_cast<double>(sum % size) / count;
    const uint64_t around_zero = squares - zero * (sum + sum % size);
    const double variance = static_cast<double>(around_zero) / count - rest * rest;
    const double factor = scale / std::sqrt(variance * scale * scale + epsilon);
    return {static_cast<int32_t>(zero), static_cast<float>(factor),
            static_cast<float>(-rest * factor)};
  }

  void evaluate_levels(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(output.shape(), axis);
    for (int64_t line = 0; line < outer * inner && size > 0; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const uint16_t* x = in[0].as<uint16_t>() + first;
      uint64_t sum = 0;
      uint64_t squares = 0;
      for (int64_t i = 0; i < size; ++i) {
        sum += x[i * inner];
        squares += uint64_t{x[i * inner]} * x[i * inner];
      }
      const auto [zero, factor, offset] =
          normalizer(sum, squares, size, in[0].type().quantization->scale());
      for (int64_t i = 0; i < size; ++i) {
        output.as<float>()[first + i * inner] =
            (static_cast<float>(x[i * inner] - zero) * factor + offset) * in[1].as<float>()[i] +
            in[2].as<float>()[i];
      }
    }
  }
};

}  // namespace edgewise
