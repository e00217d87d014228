#include "formats/onnx/export.h"

#include "formats/onnx/write/copied_nodes.h"
#include "formats/onnx/write/groups.h"
#include "formats/onnx/write/naming.h"
#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

/// The first opset from 17 on that has the node's operator as one.
int64_t native_opset(const Node& node) {
  const auto reduces_to_extreme = [](const auto* scatter) {
    return scatter != nullptr &&
           (scatter->reduction == Reduction::min || scatter->reduction == Reduction::max);
  };
  if (node.is(UnaryFunction::gelu) || node.is(UnaryFunction::gelu_tanh)) return 20;
  if (node.as<Pad>() != nullptr && node.as<Pad>()->mode == Padding::wrap) return 19;
  const bool is_new = node.is(UnaryFunction::mish) || node.as<Bitwise>() != nullptr ||
                      reduces_to_extreme(node.as<ScatterElements>()) ||
                      reduces_to_extreme(node.as<ScatterSlices>());
  return is_new ? 18 : 17;
}

class Writer {
 public:
  Writer(const Model& model, const OnnxOptions& options)
      : description_(model.description),
        graph_(subgraph(model.graph, model.graph.inputs, model.graph.outputs)),
        flow_(graph_),
        source_(needs_source() && options.source != nullptr ? std::optional(reread(*options.source))
                                                            : std::nullopt),
        d_(copied_opset().value_or(options.opset.value_or(default_opset()))),
        terms_(graph_.values.size(), omitted) {}

  OnnxFile run() {
    std::vector<DraftPort> inputs;
    for (const ValueId id : graph_.inputs) {
      inputs.push_back({description_.inputs[inputs.size()].name, d_.add({plain_type(id)})});
      define(id, inputs.back().term);
    }
    for (const Node& node : graph_.nodes) {
      if (terms_[node.output] != omitted) continue;
      d_.sources = node.origin.sources;
      blaming(operator_label(node.op), [&] { add(node); });
    }
    std::vector<DraftPort> outputs;
    for (const Term term : results()) {
      outputs.push_back({description_.outputs[outputs.size()].name, term});
    }
    Named named = name_everything(std::move(d_), inputs, std::move(outputs));
    if (source_) named.contents.domains = source_->domains;
    return {encode(named.contents), std::move(named.nodes),
            mapped(terms_, [&](Term term) { return named.tensors[term]; }), named.contents.opset};
  }

 private:
  bool needs_source() const {
    return (description_.epilogue && !description_.epilogue->undefined.empty()) ||
           std::ranges::any_of(graph_.nodes,
                               [](const Node& node) { return node.as<Opaque>() != nullptr; });
  }

  /// A standard operator that is only copied may mean something else in another opset.
  std::optional<int64_t> copied_opset() const {
    if (description_.epilogue) return description_.epilogue->opset;
    for (const Node& node : graph_.nodes) {
      const auto* op = node.as<Opaque>();
      if (source_ && op != nullptr && op->op_type.find("::") == std::string::npos) {
        return source_->opset;
      }
    }
    return std::nullopt;
  }

  int64_t default_opset() const {
    int64_t opset = 17;
    for (const Node& node : graph_.nodes) opset = std::max(opset, native_opset(node));
    for (const Value& value : graph_.values) {
      if (value.type.dtype == DType::uint16 || value.type.dtype == DType::int4) opset = 21;
    }
    return opset;
  }

  void blaming(const std::string& label, FunctionRef<void()> work) try {
    work();
  } catch (const Invalid& cause) {
    throw Error(
        "cannot-export"_code,
        cat("cannot write the ", label, " node at ONNX opset ", d_.opset, ": ", cause.what()),
        copied_opset() ? "export the source model at a newer opset, or without that node"
                       : "choose a newer --opset, or cut the model before that node",
        d_.sources);
  }

  Type plain_type(ValueId id) const {
    const Type& type = graph_.type(id);
    return type.is_quantized() ? Type::float32(type.shape) : type;
  }

  void hand_on_name(ValueId id, Term term) {
    const Value& value = graph_.values[id];
    const bool is_permuted = value.source_shape.rank() > 0 &&
                             (value.source_shape != value.type.shape ||
                              value.source_order != identity_order(value.source_order.rank()));
    if (!is_permuted && d_.tensors[term].name.empty()) d_.tensors[term].name = value.name;
  }

  /// `term` is the value before any rounding.
  void define(ValueId id, Term term) {
    hand_on_name(id, term);
    if (const auto& levels = graph_.type(id).quantization) {
      term =
          dequantize_linear(d_, quantize_linear(d_, term, *levels, graph_.type(id).dtype), *levels);
    }
    terms_[id] = term;
  }

  Term term_of(ValueId id) {
    const Tensor* tensor = graph_.constant(id);
    if (tensor == nullptr) return terms_[id];
    const Term term = d_.constant(*tensor);
    hand_on_name(id, term);
    const auto& levels = graph_.type(id).quantization;
    return levels ? dequantize_linear(d_, term, *levels) : term;
  }

  Terms operands_of(const Node& node) {
    Terms operands;
    for (const ValueId id : node.inputs) operands.push_back(term_of(id));
    if (node.as<Conv>() != nullptr && graph_.type(node.inputs[1]).is_quantized()) {
      Quantization steps{graph_.type(node.inputs[1]).quantization->scales};
      for (float& scale : steps.scales) scale *= graph_.type(node.inputs[0]).quantization->scale();
      operands[2] = dequantize_linear(d_, operands[2], steps);
    }
    return operands;
  }

  void add(const Node& node) {
    const Node* reader = flow_.sole_consumer(node.output);
    if (reader != nullptr && product_of_gemm(graph_, flow_, *reader) == &node) return;
    if (node.as<Opaque>() != nullptr) return add_opaque(node);
    if (const auto tiling = tiling_with(graph_, flow_, node)) return add_split(*tiling);
    if (is_done_by_rounding(graph_, node)) {
      terms_[node.output] = terms_[node.inputs[0]];
      return;
    }
    const size_t before = d_.nodes.size();
    const Node* product = product_of_gemm(graph_, flow_, node);
    const Term result =
        product != nullptr ? add_gemm(*product, node) : d_.apply(node.op, operands_of(node));
    // The last of them that an output needs takes the user's name.
    for (DraftNode& added : std::span(d_.nodes).subspan(before)) added.is_principal = true;
    define(node.output, result);
  }

  /// Puts the sources of `node` before the present ones.
  void also_credit(const Node& node) {
    std::vector<std::string> others = node.origin.sources;
    std::erase_if(others, [&](const std::string& name) { return contains(d_.sources, name); });
    d_.sources.insert(d_.sources.begin(), others.begin(), others.end());
  }

  Term add_gemm(const Node& product, const Node& sum) {
    also_credit(product);
    const ValueId bias = sum.inputs[sum.inputs[0] == product.output ? 1 : 0];
    const Terms factors = operands_of(product);
    return gemm(d_, factors[0], factors[1], term_of(bias));
  }

  void add_split(const Tiling& tiling) {
    Ints sizes;
    for (const Node* slice : tiling.slices) {
      also_credit(*slice);
      sizes.push_back(graph_.shape(slice->output)[tiling.axis]);
    }
    const Terms parts = split_along(d_, term_of(tiling.slices[0]->inputs[0]), tiling.axis, sizes);
    d_.nodes.back().is_principal = true;
    for (size_t i = 0; i < parts.size(); ++i) define(tiling.slices[i]->output, parts[i]);
  }

  void add_opaque(const Node& node) {
    require(source_.has_value(), node.as<Opaque>()->why(), ", and the source file is not at hand");
    const FileNode& original = original_of(*source_, graph_, node);
    // Each output of the user's node is a node of ours.
    const auto [entry, is_first] = copied_.try_emplace({&original, node.inputs});
    Bindings& bindings = entry->second;
    if (is_first) {
      std::vector<std::string> names = original.inputs;
      std::erase(names, "");
      require(names.empty() || names.size() == node.inputs.size(),
              "one of its inputs has an element type that Edgewise lacks");
      for (size_t i = 0; i < names.size(); ++i) bindings[names[i]] = term_of(node.inputs[i]);
      copy_node(d_, original, bindings);
    }
    const Term result = bindings.at(original.outputs[node.as<Opaque>()->output]);
    d_.tensors[result].type = plain_type(node.output);
    define(node.output, result);
  }

  Terms results() {
    d_.sources.clear();
    Terms terms;
    for (const ValueId id : graph_.outputs) terms.push_back(term_of(id));
    return description_.epilogue ? add_epilogue(*description_.epilogue, terms) : terms;
  }

  Terms add_epilogue(const Epilogue& epilogue, const Terms& inputs) {
    Bindings bindings;
    for (size_t i = 0; i < inputs.size(); ++i) bindings[epilogue.inputs[i]] = inputs[i];
    for (const FileNode& node : epilogue.body.nodes) {
      d_.sources = {node.name};
      blaming(node.op_type, [&] { copy_node(d_, node, bindings); });
    }
    Terms terms;
    for (const std::string& name : epilogue.body.outputs) {
      require(bindings.contains(name), "nothing gives the output `", name, "`");
      const Port& port = description_.outputs[terms.size()];
      terms.push_back(bindings.at(name));
      std::optional<Type>& type = d_.tensors[terms.back()].type;
      if (type) continue;
      type = Type{enum_named<DType>(port.dtype).value_or(DType::float32),
                  port.varies ? Shape::filled(port.shape.rank(), -1) : port.shape,
                  {}};
    }
    return terms;
  }

  const Description& description_;
  Graph graph_;
  Dataflow flow_;
  std::optional<File> source_;
  Draft d_;
  Terms terms_;  ///< For each computed value, the real or plain numbers that its readers take.
  std::map<std::pair<const FileNode*, std::vector<ValueId>>, Bindings> copied_;
};

}  // namespace
}  // namespace edgewise::onnx_format

namespace edgewise {

OnnxFile write_onnx(const Model& model, const OnnxOptions& options) try {
  require(model.graph.layout == Layout::nchw, "it is compiled");
  OnnxFile file = onnx_format::Writer(model, options).run();
  file.bytes += onnx_format::encode_metadata(options.metadata);
  return file;
} catch (const Invalid& cause) {
  throw Error(
      "cannot-export"_code, cat("cannot write the model as ONNX: ", cause.what()),
      "export from the source model or its archive, or cut the model with --end-node-names");
}

}  // namespace edgewise
