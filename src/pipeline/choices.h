#pragma once

#include "quantize/options.h"
#include "targets/fit.h"

namespace edgewise {

/// What an archive was made for. Later verbs keep to it unless they are told otherwise.
struct Choices {
  std::string target = "cpu";  ///< In the vendor's word, which names the very chip.
  FitOptions fit;
  bool had_config = false;  ///< Or a model script. What it asks of the vendor is not kept.
  int weight_bits = 8;
  int activation_bits = 8;
  std::vector<PrecisionRequest> precisions;

  bool has_precisions() const {
    return !precisions.empty() || weight_bits != 8 || activation_bits != 8;
  }

  static void fields(auto& self, auto&& field) {
    field("target", self.target);
    field("run_on_cpu", self.fit.run_on_cpu);
    field("run_on_npu", self.fit.run_on_npu);
    field("rewrite", self.fit.rewrite);
    field("had_config", self.had_config);
    field("weight_bits", self.weight_bits);
    field("activation_bits", self.activation_bits);
    field("precisions", self.precisions);
  }
};

}  // namespace edgewise
