#pragma once

#include <cstddef>
#include <optional>

namespace edgewise {

/// How near a quantized model's results are to the float model's, on some samples.
struct Fidelity {
  size_t samples = 0;
  /// The share of the confident results, of either, that the other has too. Without such results,
  /// the cosine similarity of the worst output.
  double agreement = 0;
  std::optional<double> sqnr_db;  ///< Of what decides accuracy. Null if the chip hides that.

  static void fields(auto& self, auto&& field) {
    field("samples", self.samples);
    field("agreement", self.agreement);
    field("sqnr_db", self.sqnr_db);
  }
};

}  // namespace edgewise
