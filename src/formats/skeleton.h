#pragma once

#include "ir/graph.h"

namespace edgewise {

/// Constants of up to so many elements are shapes and axes rather than weights.
inline constexpr int64_t longest_small_list = 8;

/// A model's nodes, attributes and shapes, with none of its weights. Short lists of integers stay,
/// because they are shapes and axes. It can be had of a model that does not import.
struct Skeleton {
  struct Node {
    std::string name;  ///< Unique, as in an Import.
    std::string op_type;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Document attributes;

    static void fields(auto& self, auto&& field) {
      field("name", self.name);
      field("operator", self.op_type);
      field("inputs", self.inputs);
      field("outputs", self.outputs);
      field("attributes", self.attributes);
    }
  };

  /// As far as the file declares it.
  struct Tensor {
    std::string name;
    std::string dtype;
    std::optional<std::vector<std::string>> shape;  ///< Sizes, or the names of free axes.
    bool constant = false;
    std::optional<std::vector<int64_t>> values = {};

    static void fields(auto& self, auto&& field) {
      field("name", self.name);
      field("dtype", self.dtype);
      field("shape", self.shape);
      field("constant", self.constant);
      field("values", self.values);
    }
  };

  std::optional<int64_t> opset;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Node> nodes;  ///< In running order, unless they have none.
  std::vector<Tensor> tensors;

  static void fields(auto& self, auto&& field) {
    field("opset", self.opset);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("nodes", self.nodes);
    field("tensors", self.tensors);
  }
};

template <class Sizes>
std::vector<std::string> as_words(const Sizes& sizes) {
  std::vector<std::string> words(sizes.end() - sizes.begin());
  std::transform(sizes.begin(), sizes.end(), words.begin(), [](int64_t size) { return cat(size); });
  return words;
}

/// Of our own operators, for a compiled model.
Skeleton skeleton_of(const Graph& graph);

/// Those of one of our operators.
Document attributes_of(const Operator& op);

}  // namespace edgewise
