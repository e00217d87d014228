#include "formats/onnx/scopes.h"

#include <set>
#include <unordered_map>

#include "base/ceilings.h"

namespace edgewise::onnx_format {
namespace {

using BodyPointer = std::shared_ptr<const Body>;

struct Scope {
  const Scope* outer = nullptr;  ///< Around a subgraph. A function sees only its arguments.
  std::string prefix;
  const Attributes* arguments = nullptr;
  int depth = 0;
  std::unordered_map<std::string, std::string> names = {};

  const std::string& rename(const std::string& name) const {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    return outer != nullptr ? outer->rename(name) : name;
  }
};

class Flattener {
 public:
  Flattener(const Functions& functions, std::unordered_set<std::string> taken)
      : functions_(functions), taken_(std::move(taken)) {}

  void add(FileNode node, const Scope& scope, std::vector<FileNode>& nodes) {
    // A few nested calls could otherwise stand for more nodes than any memory holds.
    require_within(Ceiling::nesting, scope.depth,
                   "the model's functions or subgraphs call themselves, or nest too deeply");
    require_within(Ceiling::nodes, ++count_, "the model has too many nodes");
    if (!scope.prefix.empty()) {
      node.name = scope.prefix + (node.name.empty() ? node.op_type : node.name);
    }
    for (std::string& name : node.inputs) name = scope.rename(name);
    for (std::string& name : node.outputs) name = scope.rename(name);
    resolve_attributes(node, scope);
    const auto function = functions_.find(node.op_type);
    if (function != functions_.end()) {
      return inline_call(node, function->second, scope.depth, nodes);
    }
    nodes.push_back(std::move(node));
  }

 private:
  void name_locals(const Body& body, Scope& scope) {
    for (const FileNode& node : body.nodes) {
      for (const std::string& local : node.outputs) {
        if (local.empty() || scope.names.contains(local)) continue;
        std::string name = scope.prefix + local;
        if (taken_.contains(name)) name += cat("#", taken_.size());
        taken_.insert(scope.names[local] = name);
      }
    }
  }

  void resolve_attributes(FileNode& node, const Scope& scope) {
    Attributes resolved;
    for (auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<BodyPointer>(&value)) {
        const BodyPointer flat = subgraph(**body, scope);
        for (const std::string& input : outside_names(*flat)) node.inputs.push_back(input);
        resolved.emplace(name, flat);
      } else if (!name.starts_with(reference_mark) || !std::holds_alternative<std::string>(value)) {
        resolved.emplace(name, std::move(value));
      } else if (scope.arguments != nullptr) {
        const auto given = scope.arguments->find(std::get<std::string>(value));
        if (given != scope.arguments->end()) resolved.emplace(name.substr(1), given->second);
      }
    }
    node.attributes = std::move(resolved);
  }

  BodyPointer subgraph(const Body& body, const Scope& outer) {
    Scope scope{&outer, outer.prefix, outer.arguments, outer.depth + 1};
    name_locals(body, scope);
    auto flat = std::make_shared<Body>();
    for (const FileNode& node : body.nodes) add(node, scope, flat->nodes);
    for (const std::string& name : body.outputs) flat->outputs.push_back(scope.rename(name));
    return flat;
  }

  void inline_call(const FileNode& call, const Function& function, int depth,
                   std::vector<FileNode>& nodes) {
    require(call.outputs.size() <= function.body.outputs.size(), "the node `", call.name,
            "` has more outputs than its function");
    Attributes arguments = call.attributes;
    arguments.insert(function.defaults.begin(), function.defaults.end());
    Scope scope{nullptr, cat(call.name.empty() ? call.op_type : call.name, "/"), &arguments,
                depth + 1};
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      scope.names[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    std::vector<FileNode> last;  // For an output that is an input, or another output.
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      const auto [entry, is_new] = scope.names.emplace(function.body.outputs[i], call.outputs[i]);
      if (!is_new) last.push_back({call.name, "Identity", {entry->second}, {call.outputs[i]}, {}});
    }

    name_locals(function.body, scope);
    for (const FileNode& node : function.body.nodes) add(node, scope, nodes);
    append(nodes, last);
  }

  const Functions& functions_;
  std::unordered_set<std::string> taken_;
  int64_t count_ = 0;
};

}  // namespace

std::set<std::string> outside_names(const Body& body) {
  std::set<std::string> names(body.outputs.begin(), body.outputs.end());
  for (const FileNode& node : body.nodes) names.insert(node.inputs.begin(), node.inputs.end());
  for (const FileNode& node : body.nodes) {
    for (const std::string& name : node.outputs) names.erase(name);
  }
  return names;
}

void flatten_scopes(Body& body, const Functions& functions, std::unordered_set<std::string> taken) {
  for (const FileNode& node : body.nodes) taken.insert(node.outputs.begin(), node.outputs.end());
  Flattener flattener(functions, std::move(taken));
  std::vector<FileNode> nodes;
  for (FileNode& node : body.nodes) flattener.add(std::move(node), {}, nodes);
  body.nodes = std::move(nodes);
}

}  // namespace edgewise::onnx_format
