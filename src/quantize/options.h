#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/lists.h"
#include "quantize/scheme.h"

namespace edgewise {

enum class Effort { fast, normal, max };
constexpr auto names(Effort) { return std::array{"fast", "default", "max"}; }

enum class RangeMethod { mse, max, percentile, kl };
constexpr auto names(RangeMethod) { return std::array{"mse", "max", "percentile", "kl"}; }

struct RangeRule {
  RangeMethod method = RangeMethod::mse;
  double percentile = 99.99;
};

/// The optional steps, in the order in which they are tried.
enum class Technique {
  fusion,
  cross_layer,
  equalization,
  smoothing,
  bias_correction,
  error_feedback,
  refit,
  pair_safe,
  promotion
};
constexpr auto names(Technique) {
  return std::array{"fusion",         "cross-layer", "equalization", "smoothing", "bias-correction",
                    "error-feedback", "refit",       "pair-safe",    "promotion"};
}

enum class Precision { int4, int8, int16, float32 };
constexpr auto names(Precision) { return std::array{"int4", "int8", "int16", "float"}; }

/// What of a node a precision is for. Weights take int4 or int8, and tensors int8 or int16.
enum class Part { all, inputs, output, weights };
constexpr auto names(Part) { return std::array{"all", "inputs", "output", "weights"}; }

struct PrecisionRequest {
  std::string name;  ///< The user's node, or else a tensor, or else a pattern for nodes.
  Precision precision = Precision::int8;
  Part part = Part::all;
  std::string place = {};  ///< In a config file. Such a request is passed over if it cannot be met.

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("precision", self.precision);
    field("part", self.part);
  }
};

struct QuantizeOptions {
  Scheme scheme;
  Effort effort = Effort::normal;
  RangeRule ranges;
  std::vector<Technique> skipped;
  int weight_bits = 8;
  int activation_bits = 8;
  std::vector<PrecisionRequest> requests;  ///< A later one wins.
  int threads = 1;

  bool tries(Technique technique) const { return !contains(skipped, technique); }
};

}  // namespace edgewise
