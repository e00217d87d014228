#pragma once

#include "ir/ops/common.h"

namespace edgewise {

/// Inputs: data, and int64 indices along `axis`. A negative index counts from the end.
struct Gather {
  static constexpr std::string_view name = "gather";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .moves_data = true};

  int64_t axis = 0;

  static void fields(auto& self, auto&& field) { field("axis", self.axis); }

  Type infer(Types in) const {
    const Shape& from = in[0].shape;
    check_axis(axis, from);
    require_indices(in[1]);
    Shape shape = from.part(0, axis);
    for (const int64_t size : in[1].shape) shape.push_back(size);
    for (const int64_t size : from.part(axis + 1, from.rank())) shape.push_back(size);
    return in[0].with_shape(shape);
  }

  void evaluate(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(in[0].shape(), axis);
    const int64_t bytes = inner * element_size(output.type().dtype);
    const std::span indices(in[1].as<int64_t>(), in[1].elements());
    std::byte* to = output.data();
    for (int64_t block = 0; block < outer; ++block) {
      for (const int64_t index : indices) {
        to = std::copy_n(in[0].data() + (block * size + checked_index(index, size)) * bytes, bytes,
                         to);
      }
    }
  }
};

}  // namespace edgewise
