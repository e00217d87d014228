#pragma once

#include "targets/chip.h"

// What `check` says about a model on one target, by the user's own node names.

namespace edgewise {

/// What became of a node that breaks a limit.
enum class Outcome { rewritten, host, kept };
constexpr auto names(Outcome) { return std::array{"rewritten", "host", "kept"}; }

struct Violation {
  std::string code;
  std::string rule;
  std::optional<Effect> effect;
  bool verified = false;
  Outcome outcome = Outcome::kept;
  std::vector<std::string> nodes;  ///< The last one gives the output. Empty for the whole model.
  std::string cause;               ///< What must hold, the same for all that break the rule.
  std::string found;
  std::string help;

  /// Whether the vendor's compiler cannot be given the network whole, or would get it wrong.
  bool blocks() const;
  Severity severity() const;
  std::string unmet() const;  ///< `message` without what was found.
  std::string message() const;
};

/// `legalization` is what rewrote the node, if one did.
Violation violation_of(const Limit& limit, Outcome outcome,
                       std::optional<Legalization> legalization, std::string found,
                       std::vector<std::string> nodes);

enum class Reason { fits, rewritten, limit, asked, fewer_crossings, preprocessing, tail };
constexpr auto names(Reason) {
  return std::array{"fits",          "rewritten", "limit", "asked", "fewer-crossings",
                    "preprocessing", "tail"};
}

struct NodePlace {
  std::string node;
  Device device = Device::npu;
  Reason reason = Reason::fits;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("device", self.device);
    field("reason", self.reason);
  }
};

/// A tensor that passes between an NPU segment and a host segment.
struct Transfer {
  std::string tensor;
  Shape shape;
  Device to = Device::host;

  static void fields(auto& self, auto&& field) {
    field("tensor", self.tensor);
    field("shape", self.shape);
    field("to", self.to);
  }
};

struct Verdict {
  Target target;
  double npu_mac_share = 0;
  std::vector<Violation> violations;
  std::vector<NodePlace> places;
  std::vector<Segment> segments;
  std::vector<Transfer> transfers;

  /// Whether all of the network runs on the NPU, but for the nodes that the user took off it.
  bool fits() const;
  /// `npu_mac_share` in percent. It never reads as all for a model that does not fit.
  std::string share_text() const;
  /// The violations with one rule and outcome together, the gravest first.
  std::vector<std::vector<const Violation*>> by_cause() const;
};

/// One diagnostic for each cause. None is an error, because a split model still works.
void report_violations(const Verdict& verdict, Reporter& reporter);

}  // namespace edgewise
