#include "formats/onnx/write/naming.h"

#include <unordered_set>

namespace edgewise::onnx_format {
namespace {

using BodyPointer = std::shared_ptr<const Body>;
using Renaming = std::map<std::string, std::string>;

class Names {
 public:
  /// `wanted`, or else that with a number.
  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (name.empty() || !taken_.insert(name).second) name = cat(wanted, "_", ++tries_[wanted]);
    return name;
  }
  bool is_free(const std::string& name) const { return !name.empty() && !taken_.contains(name); }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> tries_;
};

void drop_unused_nodes(Draft& d, std::span<const DraftPort> outputs) {
  std::unordered_set<Term> needed;
  for (const DraftPort& port : outputs) needed.insert(port.term);
  std::vector<DraftNode> kept;
  for (auto node = d.nodes.rbegin(); node != d.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs,
                             [&](Term x) { return x != omitted && needed.contains(x); })) {
      continue;
    }
    needed.insert(node->inputs.begin(), node->inputs.end());
    for (const auto& [name, term] : node->captures) needed.insert(term);
    kept.push_back(std::move(*node));
  }
  d.nodes.assign(kept.rbegin(), kept.rend());
}

class Namer {
 public:
  explicit Namer(Draft draft) : d_(std::move(draft)) {}

  Named run(std::span<const DraftPort> inputs, std::vector<DraftPort> outputs) {
    drop_unused_nodes(d_, outputs);
    result_.contents.opset = d_.opset;
    for (const DraftPort& port : inputs) result_.contents.inputs.push_back(declare(port));
    for (DraftPort& port : outputs) add_output(port);
    for (const DraftNode& node : d_.nodes) {
      for (const Term x : node.outputs) {
        if (x != omitted && tensor_names_.is_free(d_.tensors[x].name)) name(x, d_.tensors[x].name);
      }
    }
    const std::vector<std::string> node_names = name_nodes();
    for (size_t i = 0; i < d_.nodes.size(); ++i) write(d_.nodes[i], node_names[i]);
    result_.tensors = std::move(names_);
    return std::move(result_);
  }

 private:
  const std::string& name(Term x, const std::string& wanted) {
    if (!names_.contains(x)) names_[x] = tensor_names_.claim(wanted);
    return names_[x];
  }

  Declared declare(const DraftPort& port) {
    ports_.insert(port.term);
    return {name(port.term, port.name), d_.type(port.term)};
  }

  void add_output(DraftPort& port) {
    const bool has_other_name = names_.contains(port.term) && names_[port.term] != port.name;
    if (has_other_name || d_.tensors[port.term].constant) {
      d_.sources.clear();
      port.term = d_.map("Identity", {port.term});
    }
    result_.contents.outputs.push_back(declare(port));
  }

  /// Of the nodes that do the work of one of the user's, the last takes its name.
  std::vector<std::string> name_nodes() {
    std::vector<std::string> chosen(d_.nodes.size());
    for (size_t i = chosen.size(); i-- > 0;) {
      const DraftNode& node = d_.nodes[i];
      if (node.is_principal && !node.sources.empty() && node_names_.is_free(node.sources.back())) {
        chosen[i] = node_names_.claim(node.sources.back());
      }
    }
    for (size_t i = 0; i < chosen.size(); ++i) {
      const DraftNode& node = d_.nodes[i];
      if (!chosen[i].empty()) continue;
      chosen[i] = node_names_.claim(
          cat(node.sources.empty() ? "" : node.sources.back() + "_", node.op_type));
    }
    return chosen;
  }

  std::string operand(Term x, const std::string& otherwise) {
    if (x == omitted) return {};
    const DraftTensor& tensor = d_.tensors[x];
    if (!tensor.constant) return names_.at(x);
    std::string own = tensor_names_.claim(tensor.name.empty() ? otherwise : tensor.name);
    result_.contents.initializers.emplace_back(own, *tensor.constant);
    return own;
  }

  void rename_in_subgraphs(Attributes& attributes, const Renaming& outer) {
    for (auto& [key, value] : attributes) {
      if (const auto* body = std::get_if<BodyPointer>(&value)) value = renamed(**body, outer);
    }
  }

  BodyPointer renamed(Body body, Renaming names) {
    const auto look_up = [&](std::string& name) {
      if (names.contains(name)) name = names.at(name);
    };
    for (FileNode& node : body.nodes) {
      std::for_each(node.inputs.begin(), node.inputs.end(), look_up);
      rename_in_subgraphs(node.attributes, names);
      for (std::string& name : node.outputs) {
        if (!name.empty()) names[name] = tensor_names_.claim(name);
        look_up(name);
      }
    }
    std::for_each(body.outputs.begin(), body.outputs.end(), look_up);
    return std::make_shared<const Body>(std::move(body));
  }

  void write(const DraftNode& node, const std::string& own) {
    FileNode written{own, node.op_type, {}, {}, node.attributes};
    for (const Term x : node.inputs) {
      written.inputs.push_back(operand(x, cat(own, "_input_", written.inputs.size())));
    }
    Renaming captured;
    for (const auto& [inside, x] : node.captures) captured[inside] = operand(x, inside);
    rename_in_subgraphs(written.attributes, captured);
    for (const Term x : node.outputs) {
      written.outputs.push_back(
          x == omitted ? "" : name(x, cat(own, "_output_", written.outputs.size())));
      if (x != omitted && d_.tensors[x].type && !ports_.contains(x)) {
        result_.contents.inner.push_back({names_[x], d_.type(x)});
      }
    }
    for (const std::string& source : node.sources) result_.nodes.emplace(source, own);
    result_.contents.nodes.push_back(std::move(written));
  }

  Draft d_;
  Names tensor_names_;
  Names node_names_;
  std::unordered_map<Term, std::string> names_;
  std::unordered_set<Term> ports_;
  Named result_;
};

}  // namespace

Named name_everything(Draft draft, std::span<const DraftPort> inputs,
                      std::vector<DraftPort> outputs) {
  return Namer(std::move(draft)).run(inputs, std::move(outputs));
}

}  // namespace edgewise::onnx_format
