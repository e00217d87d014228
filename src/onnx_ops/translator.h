#pragma once

#include <unordered_map>
#include <unordered_set>

#include "onnx_ops/sequences.h"

namespace edgewise::onnx_format {

/// Adds ONNX nodes to a graph, knowing each tensor by its name.
class Translator {
 public:
  explicit Translator(int64_t opset) : opset_(opset) {}

  Builder b;

  void bind(const std::string& name, ValueId id);
  /// Notes a tensor that the file has but a graph cannot hold, and `why` not.
  void withhold(const std::string& name, std::string why) { withheld_[name] = std::move(why); }
  bool knows(const std::string& name) const { return values_.contains(name); }
  ValueId find(const std::string& name) const;
  /// Null if the name is none's.
  const Sequence* sequence(const std::string& name) const;
  const std::unordered_map<std::string, ValueId>& values() const { return values_; }

  /// Converts the node and binds its outputs, or throws Invalid. With `wants_bounds`, a shape that
  /// depends on data is taken at its largest. Returns whether a training flag was ignored.
  bool convert(const FileNode& node, bool wants_bounds = false);

  /// What an If runs, down to the nodes that give its outputs. Throws NeedsValue if that is open.
  std::vector<FileNode> chosen_branch(const FileNode& node);

 private:
  Conversion conversion_of(const FileNode& node);
  Bound bound_to(const std::string& name) const;
  void bind_to(const std::string& name, Bound bound);

  // In loops.cpp. The body is written out once for each round.
  class Loop;
  void unroll(const FileNode& node);

  int64_t opset_;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string, Sequence> sequences_;
  std::unordered_map<std::string, std::string> withheld_;
  /// The outermost loop that is being unrolled. Its body's values get no names.
  const FileNode* loop_ = nullptr;
  int64_t unrolled_ = 0;  ///< Nodes, in all loops.
};

bool is_known_operator(std::string_view op_type);

/// Operators whose output's shape depends on their inputs' values.
Converters data_dependent_converters();

/// Operators on quantized tensors, each as its float operator between roundings (ir/levels.h).
Converters quantized_converters();

}  // namespace edgewise::onnx_format
