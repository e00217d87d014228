#pragma once

#include <optional>

#include "ir/ops/reduce.h"

// Reading and writing at int64 indices. A negative index counts from the end.

namespace edgewise {

/// Inputs: data, and indices of the same rank. Each index names the element at its own position,
/// except along `axis`.
struct GatherElements {
  static constexpr std::string_view name = "gather_elements";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .moves_data = true};

  int64_t axis = 0;

  static void fields(auto& self, auto&& field) { field("axis", self.axis); }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

/// Inputs: data, and indices whose last axis lists leading coordinates, and so names a slice. The
/// first `batch_axes` axes of both go together and are not listed.
struct GatherSlices {
  static constexpr std::string_view name = "gather_slices";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .moves_data = true};

  int64_t batch_axes = 0;

  static void fields(auto& self, auto&& field) { field("batch_axes", self.batch_axes); }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

/// Inputs: data, indices and updates. Gives the data with the updates put, in order, where
/// GatherElements would read.
struct ScatterElements {
  static constexpr std::string_view name = "scatter_elements";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3, .host_only = true};

  int64_t axis = 0;
  std::optional<Reduction> reduction;  ///< Without one, an update replaces what is there.

  static void fields(auto& self, auto&& field) {
    field("axis", self.axis);
    field("reduction", self.reduction);
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

/// As ScatterElements, but where GatherSlices would read.
struct ScatterSlices {
  static constexpr std::string_view name = "scatter_slices";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3, .host_only = true};

  std::optional<Reduction> reduction;

  static void fields(auto& self, auto&& field) { field("reduction", self.reduction); }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
