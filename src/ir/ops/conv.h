#pragma once

#include <vector>

#include "ir/ops/sums.h"
#include "ir/ops/window.h"

namespace edgewise {

/// Inputs: x [N,C,H,W], weights [M,C/groups,kh,kw] and bias [M]. They are all float, or all
/// quantized, with the bias as int32 in steps of the input's scale times the weights'.
/// A sum starts at the bias and runs over kernel rows, then columns, then channels.
struct Conv {
  static constexpr std::string_view name = "conv";
  static constexpr Traits traits{
      .min_inputs = 3, .max_inputs = 3, .spatial = true, .integer_sums = true};

  Window window;
  int32_t groups = 1;
  /// Float sums are made by Winograd's method instead, which rounds differently.
  bool winograd = false;

  static void fields(auto& self, auto&& field) {
    field("window", self.window);
    field("groups", self.groups);
    field("winograd", self.winograd);
  }

  bool suits_winograd() const {
    const auto suits = [](const Slide& s) {
      return s.kernel == 3 && s.stride == 1 && s.dilation == 1;
    };
    return groups == 1 && suits(window.y) && suits(window.x);
  }

  static int64_t depth(const Type& weights) { return weights.shape.part(1, 4).product(); }
  /// A zero point gives weights a ninth bit.
  static bool fits_int32(const Type& weights) {
    return depth(weights) <= max_integer_depth / (weights.quantization->zero_point == 0 ? 1 : 2);
  }

  static int64_t macs(Types in, const Type& output) { return output.elements() * depth(in[1]); }

  Type infer(Types in) const {
    const auto [n, channels, height, width] = in[0].shape.as<4>();
    const auto [filters, group_channels, kernel_y, kernel_x] = in[1].shape.as<4>();
    require(groups > 0 && in[1].elements() > 0 && channels == group_channels * groups &&
                filters % groups == 0,
            "weights of shape ", in[1].shape, " in ", counted(groups, "group"),
            " do not fit an input of shape ", in[0].shape);
    require(kernel_y == window.y.kernel && kernel_x == window.x.kernel,
            "the kernel size differs from the weights' shape ", in[1].shape);
    require(in[2].shape == Shape{filters}, "a bias of shape ", in[2].shape, " does not fit ",
            filters, " filters");
    require(!winograd || (suits_winograd() && !in[1].is_quantized()),
            "the layer does not suit Winograd's method");
    if (in[1].is_quantized()) {
      require(in[0].holds_activations() && in[1].holds_weights() && in[2].dtype == DType::int32 &&
                  fits_int32(in[1]),
              "the operands are not those of an integer convolution");
    } else {
      for (const Type& type : in) require_float(type);
    }
    return Type::float32({n, filters, window.y.positions(height), window.x.positions(width)});
  }

  void evaluate(Inputs in, View output) const {
    if (winograd) return convolve_by_winograd(in, output);
    if (!in[1].type().is_quantized()) {
      return convolve<float, float>(in, output.shape(), [&](float sum, int64_t, int64_t index) {
        output.as<float>()[index] = sum;
      });
    }
    const auto store = [&](int64_t sum, int64_t filter, int64_t index) {
      store_sum(sum, sum_multiplier(in[0].type(), in[1].type(), filter, output.type()), output,
                index);
    };
    in[0].type().dtype == DType::uint16 ? convolve<int32_t, int64_t>(in, output.shape(), store)
                                        : convolve<int16_t, int32_t>(in, output.shape(), store);
  }

 private:
  void convolve_by_winograd(Inputs in, View output) const;

  /// Lists the operands under the window at (y, x), in the order of summation. Padding is zero.
  template <class Operand>
  void gather(ConstView from, int64_t first_plane, int64_t planes, const Window& w, int64_t y,
              int64_t x, Operand* to) const {
    const int64_t height = from.shape()[2];
    const int64_t width = from.shape()[3];
    for (int64_t tap = 0; tap < w.taps(); ++tap) {
      const int64_t row = y * w.y.stride + tap / w.x.kernel * w.y.dilation - w.y.pad_before;
      const int64_t column = x * w.x.stride + tap % w.x.kernel * w.x.dilation - w.x.pad_before;
      const bool inside = row >= 0 && row < height && column >= 0 && column < width;
      for (int64_t plane = first_plane; plane < first_plane + planes; ++plane) {
        *to++ = inside ? operand_at<Operand>(from, (plane * height + row) * width + column) : 0;
      }
    }
  }

  template <class Operand, class Sum, class Store>
  void convolve(Inputs in, const Shape& shape, Store store) const {
    const int64_t filters = shape[1];
    const int64_t pixels = shape[2] * shape[3];
    const int64_t planes = in[1].shape()[1];
    const int64_t count = depth(in[1].type());
    std::vector<Operand> weights(filters * count);
    for (int64_t filter = 0; filter < filters; ++filter) {
      const Window whole{{window.y.kernel}, {window.x.kernel}};
      gather(in[1], filter * planes, planes, whole, 0, 0, &weights[filter * count]);
    }
    std::vector<Operand> patch(count);
    for (int64_t group = 0; group < shape[0] * groups; ++group) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel) {
        gather(in[0], group * planes, planes, window, pixel / shape[3], pixel % shape[3],
               patch.data());
        for (int64_t plane = group * filters / groups; plane < (group + 1) * filters / groups;
             ++plane) {
          const int64_t filter = plane % filters;
          Sum sum = in[2].as<std::conditional_t<std::is_integral_v<Sum>, int32_t, float>>()[filter];
          for (int64_t k = 0; k < count; ++k) {
            sum = multiply_add(sum, patch[k], weights[filter * count + k]);
          }
          store(sum, filter, plane * pixels + pixel);
        }
      }
    }
  }
};

}  // namespace edgewise
