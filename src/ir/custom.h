#pragma once

#include <functional>

#include "ir/onnx_node.h"

// Operators that the user defines. One registry serves the process, from import to the runtime.

namespace edgewise {

/// What a definition needs to know of the user's node.
struct CustomCall {
  std::vector<bool> given;  ///< For each input, whether the node has it.
  int32_t outputs = 1;
  onnx_format::Attributes attributes;

  /// Null for a node with a subgraph, which no definition can be given.
  static std::optional<CustomCall> of(const onnx_format::FileNode& node);

  Document document() const;
  static CustomCall from(const Document& document);
};

/// One for each of the node's inputs, and null where it leaves one out.
using CustomInputs = std::vector<std::optional<ConstView>>;

/// Both functions throw Invalid, and may run in several threads at once.
struct CustomOperator {
  /// Before the model runs, only constant inputs have data.
  std::function<std::vector<Type>(const CustomCall&, const CustomInputs&)> infer;
  std::function<void(const CustomCall&, const CustomInputs&, std::span<const View>)> run;
};

/// `op_type` is `domain::Type` outside ONNX's default domain. It replaces an earlier definition,
/// and a null one only removes that.
void define_operator(const std::string& op_type, std::shared_ptr<const CustomOperator> definition);
bool is_defined(std::string_view op_type);

// `inputs` are those that are given. Both throw an Error if the definition fails.
std::vector<Type> infer_custom(std::string_view op_type, const CustomCall& call,
                               std::span<const ConstView> inputs);
void evaluate_custom(std::string_view op_type, const CustomCall& call,
                     std::span<const ConstView> inputs, int32_t index, View output);

}  // namespace edgewise
