#pragma once

#include "pipeline/build_options.h"

namespace edgewise {

struct CheckOptions {
  BuildOptions build;
  std::vector<Target> targets;  ///< If empty, that of a config, or else the CPU.
  bool list_nodes = false;
};

struct CheckResult {
  std::vector<Verdict> verdicts;
  bool list_nodes = false;

  bool fits() const { return std::ranges::all_of(verdicts, std::mem_fn(&Verdict::fits)); }
};

CheckResult check_model(const CheckOptions& options, Reporter& reporter);

struct TargetsOptions {
  std::optional<Target> target;
};

/// The chips, and for a single one its limits.
struct TargetsResult {
  std::span<const Chip> chips;
};

TargetsResult list_targets(const TargetsOptions& options, Reporter& reporter);

}  // namespace edgewise
