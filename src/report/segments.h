#pragma once

#include "ir/model.h"
#include "report/tables.h"

namespace edgewise {

/// A segment by the names of the tensors that enter and leave it.
struct SegmentSummary {
  Device device = Device::npu;
  int32_t repeat = 1;
  size_t nodes = 0;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  static void fields(auto& self, auto&& field) {
    field("device", self.device);
    field("repeat", self.repeat);
    field("nodes", self.nodes);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
  }
};

/// In running order. An epilogue is the last.
std::vector<SegmentSummary> summarize_segments(const Model& model);

Table describe(std::span<const SegmentSummary> segments);

/// The cut as `--start-node-names` and `--end-node-names`, quoted for a shell. Empty without one.
std::string cut_flags(const Description& description);

/// Quoted if need be, so that a shell takes it as it is.
std::string shell_word(std::string_view text);

}  // namespace edgewise
