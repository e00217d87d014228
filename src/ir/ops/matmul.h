#pragma once

#include "ir/ops/sums.h"

namespace edgewise {

/// [..., M, K] times [..., K, N], with the leading axes broadcast. Both are float, or the left is
/// uint8 or uint16 and the right uint8.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .integer_sums = true};

  static void fields(auto& /*self*/, auto&& /*field*/) {}

  static Shape batch_of(const Shape& shape) { return shape.part(0, shape.rank() - 2); }
  static int64_t macs(Types in, const Type& output) {
    return output.elements() * in[0].shape.back();
  }

  /// Which of the operand's matrices goes into matrix `index` of the output.
  static int64_t matrix_for(int64_t index, const Shape& operand, const Shape& output) {
    return offset_of(index, batch_of(output),
                     broadcast_strides(batch_of(operand), batch_of(output)));
  }

  static Type infer(Types in) {
    const Shape& a = in[0].shape;
    const Shape& b = in[1].shape;
    require(a.rank() >= 2 && b.rank() >= 2 && a.back() == b[b.rank() - 2] && a.back() > 0,
            "matrices of shapes ", a, " and ", b, " cannot be multiplied");
    if (in[0].is_quantized()) {
      require(in[0].holds_activations() && is_quantized_as(in[1], DType::uint8) &&
                  a.back() <= max_integer_depth,
              "the operands are not those of an integer product");
    } else {
      for (const Type& type : in) require_float(type);
    }
    Shape shape = broadcast(batch_of(a), batch_of(b));
    shape.push_back(a[a.rank() - 2]);
    shape.push_back(b.back());
    return Type::float32(shape);
  }

  static void evaluate(Inputs in, View output) {
    if (!in[0].type().is_quantized()) {
      return multiply<float, float>(
          in, output.shape(), [&](float sum, int64_t index) { output.as<float>()[index] = sum; });
    }
    const float multiplier = sum_multiplier(in[0].type(), in[1].type(), 0, output.type());
    multiply<int32_t, int64_t>(in, output.shape(), [&](int64_t sum, int64_t index) {
      store_sum(sum, multiplier, output, index);
    });
  }

 private:
  template <class Operand, class Sum, class Store>
  static void multiply(Inputs in, const Shape& shape, Store store) {
    const int64_t rows = shape[shape.rank() - 2];
    const int64_t columns = shape.back();
    const int64_t depth = in[0].shape().back();
    for (int64_t row = 0; row < batch_of(shape).product() * rows; ++row) {
      const int64_t a = (matrix_for(row / rows, in[0].shape(), shape) * rows + row % rows) * depth;
      const int64_t b = matrix_for(row / rows, in[1].shape(), shape) * depth * columns;
      for (int64_t column = 0; column < columns; ++column) {
        Sum sum = 0;
        for (int64_t k = 0; k < depth; ++k) {
          sum = multiply_add(sum, operand_at<Operand>(in[0], a + k),
                             operand_at<Operand>(in[1], b + k * columns + column));
        }
        store(sum, row * columns + column);
      }
    }
  }
};

}  // namespace edgewise
