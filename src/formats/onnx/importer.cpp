#include "formats/onnx/format.h"

#include "formats/onnx/order.h"
#include "formats/onnx/spent_constants.h"

namespace edgewise::onnx_format {
namespace {

class Importer {
 public:
  Importer(File file, Reporter& reporter)
      : file_(std::move(file)), reporter_(reporter), translator_(file_.opset) {}

  Import run(const GivenInputs& given) {
    require(!file_.body.outputs.empty(), "it has no outputs");
    make_names_unique(file_.body.nodes);
    put_in_running_order(file_.body);
    add_inputs(given);
    for (const FileValue& input : file_.inputs) note_facts({&input.name, 1});
    b().limit_folding();
    for (const auto& [name, tensor] : file_.initializers) {
      if (tensor) b().allow_folding_of(tensor->elements());
      tensor ? translator_.bind(name, b().constant(*tensor))
             : translator_.withhold(name, cat("the element type of `", name, "` is not supported"));
    }
    file_.initializers.clear();
    SpentConstants spent(file_.body, translator_);
    for (FileNode& node : file_.body.nodes) {
      add_within_limits(node);
      note_facts(node.outputs);
      spent.release_after(node);
      node.attributes.clear();
    }
    report();
    add_outputs();

    for (const auto& [name, id] : translator_.values()) {
      const std::string& own = b().graph.values[id].name;
      if (own != name && !own.empty() && !deferred_.contains(name)) result_.aliases[name] = own;
    }
    result_.metadata = std::move(file_.metadata);
    result_.model.graph = pruned(std::move(b().graph));
    return std::move(result_);
  }

 private:
  Builder& b() { return translator_.b; }

  void note_facts(std::span<const std::string> tensors) {
    for (const std::string& name : tensors) {
      if (!translator_.knows(name) || deferred_.contains(name)) continue;
      result_.facts.try_emplace(name, b().graph, translator_.find(name));
    }
  }

  void add_within_limits(const FileNode& node) try {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* tensor = std::get_if<Tensor>(&value)) {
        b().allow_folding_of(tensor->elements());
      }
    }
    add(node);
  } catch (const Error& error) {
    throw error.at_node(node.name);
  }

  void add_inputs(const GivenInputs& given) {
    std::vector<DeclaredInput> declared;
    for (const FileValue& input : file_.inputs) {
      const auto element = element_type(input.element_type);
      require(element.has_value(), "the input `", input.name,
              "` is not a tensor of real numbers, integers or booleans");
      declared.push_back({input.name, std::string(element->name), input.shape});
    }
    std::vector<Port> ports;
    try {
      ports = resolve_inputs(declared, given, reporter_);
    } catch (const Error&) {
      // These need no shapes, so the user learns of them in the same run.
      for (const FileNode& node : file_.body.nodes) note_if_unknown(node);
      report();
      throw;
    }
    for (size_t i = 0; i < ports.size(); ++i) {
      const FileValue& input = file_.inputs[i];
      translator_.bind(input.name, add_input(b(), result_.model.description, ports[i],
                                             element_type(input.element_type)->dtype, given));
      for (int axis = 0; input.shape && axis < ports[i].shape.rank(); ++axis) {
        const std::string& symbol = (*input.shape)[axis].symbol;
        if (!symbol.empty()) symbols_[symbol] = ports[i].shape[axis];
      }
    }
  }

  /// The shape that the file states for a tensor, with -1 for each size that it leaves open.
  std::optional<Shape> declared_shape(const std::string& name) const {
    const auto found = file_.declared.find(name);
    if (found == file_.declared.end() || !found->second.shape) return std::nullopt;
    Shape shape;
    for (const auto& [size, symbol] : *found->second.shape) {
      shape.push_back(size.value_or(symbols_.contains(symbol) ? symbols_.at(symbol) : -1));
    }
    return shape;
  }

  std::optional<ElementType> declared_element(const std::string& name) const {
    const auto found = file_.declared.find(name);
    return found == file_.declared.end() ? std::nullopt : element_type(found->second.element_type);
  }

  static bool reads_any(const FileNode& node, const std::unordered_set<std::string>& names) {
    return !names.empty() && std::ranges::any_of(node.inputs, [&](const std::string& name) {
      return !name.empty() && names.contains(name);
    });
  }

  void note_if_unknown(const FileNode& node) {
    if (!is_known_operator(node.op_type)) {
      undefined_[unknown_operator(node.op_type)].push_back(node.name);
    }
  }

  /// Gives the cause as the user will read it.
  std::string note_unsupported(const FileNode& node, const Unsupported& cause) {
    if (!is_known_operator(node.op_type)) return cause.what();
    std::string text = cat("for ", node.op_type, ", ", cause.what());
    std::vector<std::string>& nodes = undefined_[text];
    if (nodes.empty() || nodes.back() != node.name) nodes.push_back(node.name);
    return text;
  }

  void add(const FileNode& node) {
    result_.nodes.push_back({node.name, node.inputs, node.outputs});
    note_if_unknown(node);
    if (reads_any(node, lost_)) return lose(node);
    if (reads_any(node, deferred_)) return defer(node);
    try {
      if (node.op_type == "If") {
        for (const FileNode& inner : translator_.chosen_branch(node)) add(inner);
      } else if (translator_.convert(node)) {
        training_.push_back(node.name);
      }
    } catch (const NeedsValue&) {
      data_dependent_.push_back(node.name);
      defer(node);
    } catch (const Unsupported& cause) {
      if (add_opaque(node, note_unsupported(node, cause))) return;
      shapeless_.push_back(node.name);
      defer(node);
    } catch (const Invalid& cause) {
      errors_.push_back({Severity::error,
                         std::string("invalid-node"_code),
                         cat("cannot convert the ", node.op_type, " node: ", cause.what()),
                         {node.name},
                         "check any --tensor-shapes, and that the model runs in ONNX Runtime"});
      lose(node);
    }
  }

  /// Goes on after a fault where the file states the shapes, to find the next fault too.
  void lose(const FileNode& node) {
    if (!add_opaque(node)) lost_.insert(node.outputs.begin(), node.outputs.end());
  }

  /// False unless the file states the type of each output.
  bool add_opaque(const FileNode& node, const std::string& cause = {}) {
    std::vector<ValueId> inputs;
    std::optional<CustomCall> call = CustomCall::of(node);
    for (const std::string& name : node.inputs) {
      if (translator_.knows(name)) inputs.push_back(translator_.find(name));
      if (!translator_.knows(name) && !name.empty()) call.reset();
    }
    if (inputs.empty()) inputs.push_back(b().scalar(0));
    std::vector<Opaque> outputs;
    for (const std::string& name : node.outputs) {
      const std::optional<Shape> shape = declared_shape(name);
      const std::optional<ElementType> element = declared_element(name);
      if (!shape || shape->contains(-1) || !element) return false;
      outputs.push_back({node.op_type, static_cast<int32_t>(outputs.size()), element->dtype, *shape,
                         cause, call});
    }
    b().origin.sources = {node.name};
    for (const Opaque& op : outputs) translator_.bind(node.outputs[op.output], b().add(op, inputs));
    return true;
  }

  /// Leaves the node to the epilogue. It is still converted, but only to bound its shapes.
  void defer(const FileNode& node) {
    for (const std::string& name : node.inputs) pass_to_epilogue(name);
    epilogue_.body.nodes.push_back(node);
    deferred_.insert(node.outputs.begin(), node.outputs.end());
    try {
      translator_.convert(node, true);
    } catch (const NeedsValue&) {
      // Its outputs have no bound then, but data may still get through it.
    } catch (const Unsupported& cause) {
      // The data may never take that branch of an If.
      if (node.op_type != "If") {
        epilogue_.undefined.push_back({node.name, note_unsupported(node, cause)});
      }
    } catch (const Invalid&) {
      // Likewise: what is wrong at the bound, or for want of one, may be right on data.
    }
  }

  void pass_sequence(const std::string& name, const Sequence& sequence) {
    FileNode maker{
        name, sequence.size() > 0 ? "SequenceConstruct" : "SequenceEmpty", {}, {name}, {}};
    for (int64_t index = 0; index < sequence.size(); ++index) {
      translator_.bind(maker.inputs.emplace_back(cat(name, "#", index)), sequence.at(b(), index));
      pass_to_epilogue(maker.inputs.back());
    }
    epilogue_.body.nodes.push_back(std::move(maker));
  }

  void pass_to_epilogue(const std::string& name) {
    const Sequence* sequence = translator_.sequence(name);
    if (sequence != nullptr && !deferred_.contains(name) && passed_.insert(name).second) {
      return pass_sequence(name, *sequence);
    }
    if (deferred_.contains(name) || !translator_.knows(name) || !passed_.insert(name).second) {
      return;
    }
    epilogue_.inputs.push_back(name);
    b().graph.outputs.push_back(translator_.find(name));
  }

  Port output_port(const std::string& name) {
    require(translator_.sequence(name) == nullptr, "the output `", name,
            "` is a sequence; join it with ConcatFromSequence");
    Port port;
    port.name = name;
    const std::optional<Shape> declared = declared_shape(name);
    const std::optional<ElementType> element = declared_element(name);
    const bool known = !deferred_.contains(name) || translator_.knows(name);
    const Type type =
        known ? b().type(translator_.find(name)) : Type::float32(declared.value_or(Shape{-1}));
    port.shape = type.shape;
    port.dtype = element ? cat(element->name) : cat(type.dtype);
    port.varies = deferred_.contains(name) && (declared != port.shape || port.shape.contains(-1));
    return port;
  }

  void add_outputs() {
    Description& description = result_.model.description;
    for (const std::string& name : file_.body.outputs) {
      description.outputs.push_back(output_port(name));
      deferred_.empty() ? b().graph.outputs.push_back(translator_.find(name))
                        : pass_to_epilogue(name);
    }
    if (deferred_.empty()) return;
    epilogue_.opset = file_.opset;
    epilogue_.body.outputs = file_.body.outputs;
    description.epilogue = std::move(epilogue_);
  }

  void report() {
    for (const auto& [cause, nodes] : undefined_) {
      reporter_.warn("opaque-operator"_code,
                     cat(cause, "; the model parses, but cannot be run through it"),
                     std::string(how_to_define), nodes);
    }
    if (!shapeless_.empty()) {
      reporter_.warn("opaque-operator"_code,
                     "the file does not state what shapes these nodes give, so what follows them "
                     "stays unchecked on the host",
                     "add their outputs to the graph's value_info", shapeless_);
    }
    if (!training_.empty()) {
      reporter_.warn(
          "training-mode"_code,
          "the model was exported in training mode; using the stored statistics and no dropout",
          "export it in evaluation mode", training_);
    }
    if (!errors_.empty()) throw ImportFailure(std::move(errors_), std::move(result_.facts));
    if (!data_dependent_.empty()) {
      reporter_.note("data-dependent"_code,
                     cat("shapes depend on the data from here on, so the last ",
                         counted(epilogue_.body.nodes.size(), "node"),
                         " will be interpreted on the host, in float"),
                     {}, data_dependent_);
    }
  }

  File file_;
  Reporter& reporter_;
  Translator translator_;
  Import result_;
  Epilogue epilogue_;
  std::map<std::string, int64_t> symbols_;  ///< The sizes that the inputs give to named axes.
  // Tensors.
  std::unordered_set<std::string> lost_;      ///< Of nodes that failed, or that follow one.
  std::unordered_set<std::string> deferred_;  ///< Made by the epilogue.
  std::unordered_set<std::string> passed_;    ///< From the graph to the epilogue.
  // Nodes.
  std::map<std::string, std::vector<std::string>> undefined_;  ///< By cause.
  std::vector<std::string> shapeless_;
  std::vector<std::string> data_dependent_;
  std::vector<std::string> training_;
  std::vector<Diagnostic> errors_;
};

}  // namespace

Import import_file(File file, const GivenInputs& given, Reporter& reporter) {
  return Importer(std::move(file), reporter).run(given);
}

}  // namespace edgewise::onnx_format
