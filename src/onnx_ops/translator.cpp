#include "onnx_ops/translator.h"

#include "onnx_ops/converters.h"
#include "onnx_ops/translator.h"

namespace edgewise::onnx_format {
namespace {

const Converters& all_converters() {
  static const Converters all = [] {
    Converters table = converters();
    table.merge(data_dependent_converters());
    table.merge(quantized_converters());
    return table;
  }();
  return all;
}

}  // namespace

bool is_known_operator(std::string_view op_type) {
  return op_type == "If" || all_converters().contains(op_type) || is_defined(op_type);
}

void Translator::bind(const std::string& name, ValueId id) {
  values_[name] = id;
  if (b.graph.values[id].name.empty()) b.graph.values[id].name = name;
}

ValueId Translator::find(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (const auto found = withheld_.find(name); found != withheld_.end()) {
    throw Unsupported(found->second);
  }
  reject("nothing gives the tensor `", name, "`");
}

Conversion Translator::conversion_of(const FileNode& node) {
  Conversion c{b, node, opset_, {}, {}};
  // The further inputs of an If are what its branches read, and one branch may be all that works.
  const size_t count =
      node.op_type == "If" ? std::min<size_t>(1, node.inputs.size()) : node.inputs.size();
  for (const std::string& name : std::span(node.inputs).first(count)) {
    c.inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
  }
  return c;
}

std::vector<FileNode> Translator::chosen_branch(const FileNode& node) {
  const Conversion c = conversion_of(node);
  const Integers condition = c.constant_integers(0);
  require(condition.size() == 1, "the condition is not one value");
  const auto branch =
      c.attribute<std::shared_ptr<const Body>>(condition[0] != 0 ? "then_branch" : "else_branch");
  require(branch && (*branch)->outputs.size() == node.outputs.size(),
          "a branch does not give the node's outputs");
  std::vector<FileNode> nodes = (*branch)->nodes;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    nodes.push_back({node.name, "Identity", {(*branch)->outputs[i]}, {node.outputs[i]}, {}});
  }
  return nodes;
}

bool Translator::convert(const FileNode& node, bool wants_bounds) {
  if (node.op_type == "If") {
    for (const FileNode& inner : chosen_branch(node)) convert(inner, wants_bounds);
    return false;
  }
  const auto converter = all_converters().find(node.op_type);
  const std::optional<CustomCall> call =
      is_defined(node.op_type) ? CustomCall::of(node) : std::nullopt;
  if (converter == all_converters().end() && !call) {
    throw Unsupported(unknown_operator(node.op_type));
  }
  b.origin.sources = {node.name};
  Conversion c = conversion_of(node);
  c.wants_bounds = wants_bounds;
  if (call) {
    std::vector<ValueId> given;
    for (const std::optional<ValueId>& input : c.inputs) {
      if (input) given.push_back(*input);
    }
    c.outputs = b.add_custom(node.op_type, *call, std::move(given));
  } else if (const ValueId first = converter->second(c); c.outputs.empty()) {
    c.outputs.push_back(first);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string& name = node.outputs[i];
    if (name.empty()) continue;
    i < c.outputs.size() ? bind(name, c.outputs[i])
                         : withhold(name, cat("reading `", name, "`, an optional output of ",
                                              node.op_type, ", is not supported"));
  }
  return c.was_training;
}

}  // namespace edgewise::onnx_format
