#pragma once

#include "ir/builder.h"

namespace edgewise {

class Rewriter;

/// Looks at one node and what comes before it. If it applies, it adds the nodes that replace it
/// and gives their result.
struct Rule {
  std::string_view name;
  std::optional<ValueId> (*apply)(Rewriter&, const Node&);
  bool is_required = false;  ///< Its pass is wrong without it, so --max-rewrites does not stop it.
};

/// Copies the graph node by node, offering each node to the rules, of which the first that applies
/// wins. A rule sees earlier nodes already rewritten, so chains collapse in one linear sweep.
Graph rewrite(Graph graph, std::span<const Rule> rules);

/// The graph so far, as a rule sees it.
class Rewriter : public Builder {
 public:
  /// The node that makes `id`, if it is in the same segment as the one that is being rewritten.
  std::optional<Node> before(ValueId id) const;

  /// As above, if it is an `Op`.
  template <class Op>
  std::optional<Node> before(ValueId id) const {
    std::optional<Node> node = before(id);
    return node && node->as<Op>() != nullptr ? node : std::nullopt;
  }

  /// As above, if nothing else reads `id`: a node that can be merged without doing its work twice.
  template <class Op>
  std::optional<Node> mergeable(ValueId id) const {
    return id < std::ssize(readers_) && readers_[id] == 1 ? before<Op>(id) : std::nullopt;
  }

  /// Of the node that is being rewritten.
  const Type& result_type() const { return result_type_; }

  /// Credits the user's nodes behind `merged` to the nodes that are added next.
  void absorb(const Node& merged);
  /// Frees a constant of a node that has been merged away, unless another node reads it too.
  void release(ValueId constant);

 private:
  friend Graph rewrite(Graph graph, std::span<const Rule> rules);

  void take_name(ValueId id, const Value& from);
  ValueId copy_or_replace(Node node, const Type& type, std::span<const Rule> rules);

  std::vector<size_t> readers_;
  Type result_type_;
};

}  // namespace edgewise
