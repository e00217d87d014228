#pragma once

#include "ir/builder.h"

namespace edgewise {

class Rewriter;

/// Looks at one node and what comes before it. If it applies, it adds the nodes that replace it
/// and gives their result.
struct Rule {
  std::string_view name;
  std::optional<ValueId> (*apply)(Rewriter&, const Node&);
};

/// Copies the graph node by node, offering each node to the rules, of which the first that applies
/// wins. A rule sees earlier nodes already rewritten, so chains collapse in one linear sweep.
Graph rewrite(const Graph& graph, std::span<const Rule> rules);

/// The graph so far, as a rule sees it.
class Rewriter : public Builder {
 public:
  /// The node that makes `id`, if it is an `Op` and nothing else reads `id`: one that may be
  /// merged into its reader. A copy, because adding nodes moves them.
  template <class Op>
  std::optional<Node> mergeable(ValueId id) const {
    const Node* node = exclusive_producer(id);
    return node != nullptr && node->as<Op>() != nullptr ? std::optional(*node) : std::nullopt;
  }

  /// Credits the user's nodes behind `merged` to the nodes that are added next.
  void absorb(const Node& merged);

 private:
  friend Graph rewrite(const Graph& graph, std::span<const Rule> rules);

  const Node* exclusive_producer(ValueId id) const;
  ValueId copy_or_replace(Node node, const Type& type, std::span<const Rule> rules);

  std::vector<size_t> readers_;
  std::vector<std::optional<size_t>> producers_;
};

}  // namespace edgewise
