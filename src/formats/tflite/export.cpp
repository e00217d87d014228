#include "formats/tflite/export.h"

#include <set>

#include "formats/tflite/integer_ports.h"
#include "formats/tflite/writer/spelling.h"

namespace edgewise {
namespace tflite_format {
namespace {

constexpr std::string_view remedy =
    "end the model before it with --end-node-names, or use --format onnx";

TensorId spell_any(const Operator& op, const Spelling& s) {
  return std::visit(
      [&](const auto& concrete) -> TensorId {
        if constexpr (requires { spell(concrete, s); }) {
          return spell(concrete, s);
        } else {
          throw Unsupported("it has no such operator");
        }
      },
      op);
}

class Writer {
 public:
  explicit Writer(const Model& model)
      : description_(model.description),
        graph_(model.graph),
        flow_(graph_),
        tensors_(graph_.values.size()) {}

  Draft run() {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const TensorId id = d_.variable(file_type(graph_.type(graph_.inputs[i])));
      d_.tensors[id].name = description_.inputs[i].name;
      d_.inputs.push_back(id);
      tensors_[graph_.inputs[i]] = id;
    }
    find_port_conversions();
    for (const Node& node : graph_.nodes) write(node);
    if (!refusals_.empty()) refuse();
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      add_output(tensor_of(graph_.outputs[i]), description_.outputs[i].name);
    }
    return std::move(d_);
  }

 private:
  /// What stands in for the arithmetic that ends in a value: `source`, stored as `storage`.
  struct Shortcut {
    ValueId source;
    Type storage;
  };

  void find_port_conversions() {
    for (const IntegerPort& port : integer_inputs(graph_, flow_)) {
      d_.tensors[*tensors_[port.port]].type.quantization = file_type(port.levels).quantization;
      shortcuts_[port.reals] = {port.integers, file_type(graph_.type(port.reals))};
    }
    for (const IntegerPort& port : integer_outputs(graph_, flow_)) {
      shortcuts_[port.integers] = {port.reals, file_type(port.levels)};
    }
  }

  TensorId tensor_of(ValueId id) {
    if (!tensors_[id]) {
      tensors_[id] = d_.constant(*graph_.constant(id));
      d_.tensors[*tensors_[id]].name = graph_.values[id].name;
    }
    return *tensors_[id];
  }

  TensorId spelled(const Node& node) {
    if (const auto found = shortcuts_.find(node.output); found != shortcuts_.end()) {
      return d_.stored_as(tensor_of(found->second.source), found->second.storage);
    }
    for (const Type& type : graph_.types(node.inputs)) {
      require(type.dtype != DType::uint16 && type.dtype != DType::int4, "it reads ", type.dtype);
    }
    require(graph_.type(node.output).dtype != DType::uint16, "it gives uint16");
    Spelling s{d_, {}, file_type(graph_.type(node.output))};
    for (const ValueId id : node.inputs) s.inputs.push_back(tensor_of(id));
    return d_.stored_as(spell_any(node.op, s), s.result);
  }

  void write(const Node& node) {
    const size_t first_new = d_.tensors.size();
    try {
      tensors_[node.output] = spelled(node);
    } catch (const Invalid& cause) {
      const std::string what = cat(operator_label(node.op), " (", cause.what(), ")");
      refusals_[what].insert(node.origin.sources.begin(), node.origin.sources.end());
      tensors_[node.output] = d_.variable(file_type(graph_.type(node.output)));
    }
    // The result is named as the user's tensor, and the steps towards it after the user's node.
    const std::string& own = graph_.values[node.output].name;
    const std::string stem = node.origin.sources.empty() ? "" : node.origin.sources.back();
    for (size_t id = first_new; id < d_.tensors.size(); ++id) {
      std::string& name = d_.tensors[id].name;
      if (static_cast<TensorId>(id) == tensors_[node.output]) name = own;
      if (name.empty()) name = cat(stem, "#", id);
    }
  }

  [[noreturn]] void refuse() const {
    std::vector<Diagnostic> diagnostics;
    diagnostics.reserve(refusals_.size());
    for (const auto& [what, nodes] : refusals_) {
      diagnostics.push_back({Severity::error,
                             std::string("cannot-export"_code),
                             cat("TFLite cannot hold ", what),
                             {nodes.begin(), nodes.end()},
                             std::string(remedy)});
    }
    throw Error(std::move(diagnostics));
  }

  /// Each output needs a tensor that a node writes, and that no other port is.
  void add_output(TensorId id, const std::string& name) {
    if (!d_.tensors[id].producer || contains(d_.outputs, id)) {
      id = d_.add("RESHAPE", {id, d_.integers(d_.shape(id))}, d_.type(id));
    }
    d_.tensors[id].name = name;
    d_.outputs.push_back(id);
  }

  const Description& description_;
  const Graph& graph_;
  Dataflow flow_;
  Draft d_;
  std::vector<std::optional<TensorId>> tensors_;  ///< For each value.
  std::map<ValueId, Shortcut> shortcuts_;
  std::map<std::string, std::set<std::string>> refusals_;  ///< The user's nodes, by cause.
};

}  // namespace
}  // namespace tflite_format

std::string write_tflite(const Model& model) {
  if (const std::optional<Epilogue>& epilogue = model.description.epilogue) {
    std::vector<std::string> nodes = mapped(epilogue->body.nodes, &onnx_format::FileNode::name);
    throw Error("cannot-export"_code,
                "TFLite cannot hold the end of the model, whose shapes depend on data",
                std::string(tflite_format::remedy), nodes);
  }
  try {
    return finish(tflite_format::Writer(model).run());
  } catch (const Invalid& cause) {
    throw Error("cannot-export"_code, cat("TFLite cannot hold the model: ", cause.what()),
                "quantize it, or use --format onnx");
  }
}

}  // namespace edgewise
