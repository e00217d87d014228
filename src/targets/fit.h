#pragma once

#include "ir/model.h"
#include "targets/verdict.h"

namespace edgewise {

struct FitOptions {
  std::vector<std::string> run_on_cpu;  ///< The user's nodes.
  std::vector<std::string> run_on_npu;
  /// Those of the names that a config gives, and that parsing may have removed.
  std::vector<std::string> may_be_gone;
  /// Off, nodes are only judged: none is legalized, and none moves to save a crossing.
  bool rewrite = true;

  bool is_default() const { return run_on_cpu.empty() && run_on_npu.empty() && rewrite; }
};

struct Fitted {
  Graph graph;  ///< It computes what the model did, and its NPU segments keep the chip's limits.
  Verdict verdict;
};

/// Rewrites what it can of a parsed model, and moves the rest to the host. `opset` is that of the
/// user's file, if it is ONNX. Throws an Error for a node name that the model lacks.
Fitted fit(const Model& model, std::optional<int64_t> opset, const Target& target,
           const FitOptions& options);

}  // namespace edgewise
