#pragma once

#include <unordered_map>

#include "formats/skeleton.h"
#include "formats/tensor_facts.h"
#include "ir/model.h"
#include "targets/verdict.h"

namespace edgewise {

/// The user's own nodes, without those that only compute constants, and what is known of each.
class Drawing {
 public:
  /// `facts` are what importing has found, in full or up to its failure.
  Drawing(const Skeleton& skeleton, const TensorFacts& facts);

  /// What each node has become, where it runs, and the cut.
  void add_placement(const Model& placed, const Verdict* verdict);
  void add_precisions(const Graph& quantized);
  /// Keeps these nodes out of folded blocks.
  void pin(std::span<const std::string> names);

  size_t size() const { return boxes_.size(); }
  /// Folds it and lays it out.
  Document document() const;

 private:
  struct Port {
    std::string name;
    std::string type;  ///< Empty if it is unknown.
    bool constant = false;

    static void fields(auto& self, auto&& field) {
      field("name", self.name);
      field("type", self.type);
      field("constant", self.constant);
    }
  };

  struct Box {
    std::string role;  ///< `input`, `node` or `output`.
    std::string name;
    std::string op;
    std::vector<Port> inputs = {};
    std::vector<Port> outputs = {};
    Document attributes = {};
    std::vector<int> from = {};
    bool interpreted = false;  ///< Its shapes depend on the data, so no cut can lie there.
    bool pinned = false;
    std::optional<std::string> device = {};
    int32_t repeat = 1;
    std::optional<Reason> reason = {};
    std::optional<std::string> precision = {};
    std::vector<std::string> becomes = {};  ///< Our operators.
    std::vector<int> fused = {};            ///< The user's nodes in the first of those.

    static void fields(auto& self, auto&& field) {
      field("role", self.role);
      field("name", self.name);
      field("op", self.op);
      field("inputs", self.inputs);
      field("outputs", self.outputs);
      field("attributes", self.attributes);
      field("from", self.from);
      field("interpreted", self.interpreted);
      field("device", self.device);
      field("repeat", self.repeat);
      field("reason", self.reason);
      field("precision", self.precision);
      field("becomes", self.becomes);
      field("fused", self.fused);
    }
  };

  void add(Box box);
  /// Null for a node that is not drawn.
  Box* find(const std::string& name);
  void add_cut(const Description& description);
  void place_the_rest(const Description& description);

  std::vector<Box> boxes_;
  std::unordered_map<std::string, int> nodes_;
  std::unordered_map<std::string, int> producers_;  ///< By tensor.
  std::vector<int> starts_;
  std::vector<int> ends_;
};

}  // namespace edgewise
