#pragma once

#include "pipeline/agreement.h"
#include "pipeline/runner.h"

namespace edgewise {

enum class ChangeKind { lost_axis, other_shape, dropped_nodes, other_end_nodes };
constexpr auto names(ChangeKind) {
  return std::array{"lost-axis", "other-shape", "dropped-nodes", "other-end-nodes"};
}

/// One way in which what a vendor's parser has made differs from the model that it was given.
struct ParserChange {
  ChangeKind kind = ChangeKind::lost_axis;
  std::string message;
  std::vector<std::string> nodes = {};

  /// Other end nodes only move work to the host or from it.
  bool is_fault() const { return kind != ChangeKind::other_end_nodes; }

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("message", self.message);
    field("nodes", self.nodes);
  }
};

/// `parsed` is a model whose nodes name those of `file` that they were made from. If both can be
/// run to its end nodes, their results there go into `agreement`.
std::vector<ParserChange> compare_with_parsed(const ModelFile& file, const Path& path,
                                              const Path& parsed, std::span<const Sample> samples,
                                              Agreement& agreement, Reporter& reporter);

}  // namespace edgewise
