#include "onnx_ops/translator.h"

#include "onnx_ops/converters.h"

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

bool is_loop(std::string_view op_type) { return op_type == "Loop" || op_type == "Scan"; }

}  // namespace

bool is_known_operator(std::string_view op_type) {
  return op_type == "If" || is_loop(op_type) || sequence_converter(op_type) != nullptr ||
         all_converters().contains(op_type) || is_defined(op_type);
}

void Translator::bind(const std::string& name, ValueId id) {
  values_[name] = id;
  if (b.graph.values[id].name.empty() && loop_ == nullptr) b.graph.values[id].name = name;
}

ValueId Translator::find(const std::string& name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (const auto found = withheld_.find(name); found != withheld_.end()) {
    throw Unsupported(found->second);
  }
  require_support(sequence(name) == nullptr, "the sequence `", name, "` in place of a tensor");
  reject("nothing gives the tensor `", name, "`");
}

const Sequence* Translator::sequence(const std::string& name) const {
  const auto found = sequences_.find(name);
  return found != sequences_.end() ? &found->second : nullptr;
}

Bound Translator::bound_to(const std::string& name) const {
  return sequence(name) != nullptr ? Bound(*sequence(name)) : find(name);
}

void Translator::bind_to(const std::string& name, Bound bound) {
  if (const ValueId* id = std::get_if<ValueId>(&bound)) return bind(name, *id);
  sequences_[name] = std::move(std::get<Sequence>(bound));
}

Conversion Translator::conversion_of(const FileNode& node) {
  Conversion c{b, node, opset_, {}, {}};
  // The further inputs of an If are what its branches read, and one branch may be all that works.
  const size_t count =
      node.op_type == "If" ? std::min<size_t>(1, node.inputs.size()) : node.inputs.size();
  for (const std::string& name : std::span(node.inputs).first(count)) {
    const bool is_apart = c.inputs.empty() && sequence(name) != nullptr &&
                          sequence_converter(node.op_type) != nullptr;
    c.inputs.push_back(name.empty() || is_apart ? std::nullopt : std::optional(find(name)));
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
  b.origin.sources = {(loop_ != nullptr ? *loop_ : node).name};
  const Sequence* given = node.inputs.empty() ? nullptr : sequence(node.inputs[0]);
  if (is_loop(node.op_type)) {
    unroll(node);
    return false;
  }
  if (given != nullptr && node.op_type == "Identity") {
    bind_to(node.outputs[0], *given);
    return false;
  }
  if (const SequenceConverter own = sequence_converter(node.op_type)) {
    Conversion c = conversion_of(node);
    require(given != nullptr || !c.has_input(0) || node.op_type == "SequenceConstruct" ||
                node.op_type == "SplitToSequence",
            "input 0 is not a sequence");
    const Sequence none;
    bind_to(node.outputs[0], own(c, given != nullptr ? *given : none));
    return false;
  }
  const auto converter = all_converters().find(node.op_type);
  const std::optional<CustomCall> call =
      is_defined(node.op_type) ? CustomCall::of(node) : std::nullopt;
  if (converter == all_converters().end() && !call) {
    throw Unsupported(unknown_operator(node.op_type));
  }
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
