#include "formats/tflite/format.h"

#include <algorithm>
#include <set>

#include "base/ceilings.h"
#include "formats/foreign.h"
#include "formats/inputs.h"
#include "formats/tflite/appendix.h"
#include "formats/tflite/converters.h"

namespace edgewise::tflite_format {
namespace {

constexpr std::string_view convert_otherwise =
    "convert the model to float32, float16 or int8 without it; docs/tflite.md lists what is read";

/// Null for an operator that Edgewise does not know.
Converter converter_of(const FileNode& node) {
  static const Converters custom{
      {"Convolution2DTransposeBias", transposed_convolution_with_bias},
      {"TFLite_Detection_PostProcess", detection_post_process},
  };
  static const Converters builtin = [] {
    Converters all;
    for (const auto group : {arithmetic_converters, indexing_converters, layer_converters,
                             movement_converters, spatial_converters}) {
      all.merge(group());
    }
    return all;
  }();
  const Converters& known = node.is_custom ? custom : builtin;
  const auto found = known.find(node.op_type);
  return found == known.end() ? nullptr : found->second;
}

/// Null for a built-in operator or one with state, whose meaning a definition could not know.
std::optional<CustomCall> call_of(const FileNode& node, const File& file) {
  if (!node.is_custom) return std::nullopt;
  CustomCall call{{}, static_cast<int32_t>(node.outputs.size()), {}};
  for (const TensorId id : node.inputs) {
    if (id != omitted && file.tensors[id].is_variable) return std::nullopt;
    call.given.push_back(id != omitted);
  }
  if (const std::string_view bytes = node.custom_options; !bytes.empty()) {
    call.attributes["custom_options"] = Tensor({DType::uint8, {std::ssize(bytes)}, {}}, bytes);
  }
  return call;
}

/// The nodes that the outputs need.
std::vector<const FileNode*> needed_nodes(const File& file) {
  std::vector<bool> needed(file.nodes.size());
  std::vector<TensorId> pending = file.outputs;
  while (!pending.empty()) {
    const TensorId id = pending.back();
    pending.pop_back();
    const std::optional<size_t> producer = id == omitted ? std::nullopt : file.tensors[id].producer;
    if (!producer || needed[*producer]) continue;
    needed[*producer] = true;
    const std::vector<TensorId>& inputs = file.nodes[*producer].inputs;
    append(pending, inputs);
  }
  std::vector<const FileNode*> nodes;
  for (size_t index = 0; index < needed.size(); ++index) {
    if (needed[index]) nodes.push_back(&file.nodes[index]);
  }
  return nodes;
}

DeclaredInput declared_input(const FileTensor& tensor) {
  std::vector<Dimension> dimensions(tensor.shape.size());
  for (size_t axis = 0; axis < dimensions.size(); ++axis) {
    if (!tensor.is_free(axis) && tensor.shape[axis] >= 0) {
      dimensions[axis].size = tensor.shape[axis];
    }
  }
  return {tensor.name, cat(tensor.type), dimensions};
}

bool fits_declared_shape(const Shape& shape, const FileTensor& tensor) {
  if (tensor.shape.empty()) return true;
  // Old converters put axes of size 1 in front of some shapes.
  const Shape found = with_rank(shape, static_cast<int>(tensor.shape.size()));
  bool fits = found.rank() == std::ssize(tensor.shape);
  for (int axis = 0; fits && axis < found.rank(); ++axis) {
    fits = tensor.is_free(axis) || tensor.shape[axis] == found[axis];
  }
  return fits;
}

class Importer {
 public:
  Importer(const File& file, Reporter& reporter) : file_(file), reporter_(reporter) {}

  Import run(const GivenInputs& given) {
    Import result;
    Description& description = result.model.description;
    add_inputs(description, given);
    require_within(Ceiling::nodes, std::ssize(file_.nodes), "the model has ", file_.nodes.size(),
                   " nodes");
    b_.limit_folding();
    for (const FileTensor& tensor : file_.tensors) b_.allow_folding_of(std::ssize(tensor.data));
    for (const FileNode* node : needed_nodes(file_)) convert(*node);
    report();

    require(!file_.outputs.empty(), "it has no outputs");
    for (const TensorId id : file_.outputs) {
      const FileTensor& tensor = file_.tensors[id];
      b_.origin.sources = {tensor.producer ? file_.nodes[*tensor.producer].name : tensor.name};
      const ValueId value = values_.stored(id);
      b_.graph.outputs.push_back(value);
      description.outputs.push_back({tensor.name, b_.shape(value), cat(tensor.type), {}, {}});
    }
    result.model.graph = pruned(b_.graph);
    for (const FileNode& node : file_.nodes) {
      result.nodes.push_back({node.name, names_of(node.inputs), names_of(node.outputs)});
    }
    result.aliases = values_.aliases();
    for (ValueId id = 0; resized_ && id < std::ssize(b_.graph.values); ++id) {
      result.facts.try_emplace(b_.graph.values[id].name, b_.graph, id);
    }
    return result;
  }

 private:
  std::vector<std::string> names_of(const std::vector<TensorId>& ids) const {
    std::vector<std::string> names;
    for (const TensorId id : ids) {
      if (id != omitted) names.push_back(file_.tensors[id].name);
    }
    return names;
  }

  void add_inputs(Description& description, const GivenInputs& given) {
    std::vector<DeclaredInput> declared;
    declared.reserve(file_.inputs.size());
    for (const TensorId id : file_.inputs) declared.push_back(declared_input(file_.tensors[id]));
    std::vector<Port> ports = resolve_inputs(declared, given, reporter_);
    for (size_t i = 0; i < ports.size(); ++i) {
      const TensorId id = file_.inputs[i];
      const std::vector<int32_t>& stored = file_.tensors[id].shape;
      resized_ = resized_ || ports[i].shape != Shape(stored.begin(), stored.end());
      values_.bind_input(
          id, add_input(b_, description, ports[i], stored_dtype(file_.tensors[id]), given));
    }
  }

  void convert(const FileNode& node) {
    b_.origin.sources = {node.name};
    const bool blocked =
        std::ranges::any_of(node.inputs, [&](TensorId id) { return lost_.contains(id); });
    if (!blocked && try_convert(node)) return;
    // Stand-ins of the declared types let the nodes that follow be checked too.
    for (const TensorId id : node.outputs) {
      if (!add_stand_in(id)) lost_.insert(id);
    }
  }

  /// False if the file's declaration cannot be relied on.
  bool add_stand_in(TensorId id) {
    const FileTensor& tensor = file_.tensors[id];
    // An integer tensor is likely a shape, whose readers need its value.
    if (resized_ || tensor.shape.empty() || tensor.type == ElementType::int32) return false;
    try {
      values_.bind(id, b_.input({}, {computed_dtype(tensor), declared_shape(tensor), {}}));
      return true;
    } catch (const Invalid&) {
      return false;
    }
  }

  bool try_convert(const FileNode& node) {
    const auto fail = [&](std::string_view code, const Invalid& cause, std::string_view help) {
      errors_.push_back({Severity::error,
                         std::string(code),
                         cat("cannot convert a ", node.op_type, " node: ", cause.what()),
                         {node.name},
                         std::string(help)});
      return false;
    };
    try {
      const std::vector<ValueId> outputs = outputs_of(node);
      for (size_t i = 0; i < outputs.size(); ++i) check(outputs[i], file_.tensors[node.outputs[i]]);
      for (size_t i = 0; i < outputs.size(); ++i) values_.bind(node.outputs[i], outputs[i]);
      return true;
    } catch (const Damaged&) {
      throw;
    } catch (const Error& error) {
      throw error.at_node(node.name);
    } catch (const Unsupported& cause) {
      return fail("unsupported-operator"_code, cause, convert_otherwise);
    } catch (const Invalid& cause) {
      return fail("invalid-node"_code, cause,
                  "check any --tensor-shapes, and that the model runs in LiteRT");
    }
  }

  std::vector<ValueId> outputs_of(const FileNode& node) {
    // First, so that making the real numbers of an input is not taken for the node's own work.
    std::vector<ValueId> inputs;
    const Converter converter = converter_of(node);
    for (const TensorId id : node.inputs) {
      const bool skipped = id == omitted || (converter == nullptr && file_.tensors[id].is_variable);
      if (!skipped) inputs.push_back(values_.computed(id));
    }
    Conversion c{b_, file_, values_, node};
    if (converter == nullptr) {
      keep_opaque(c, std::move(inputs));
    } else if (const ValueId first = converter(c); c.outputs.empty()) {
      c.outputs.push_back(first);
    }
    require(c.outputs.size() == node.outputs.size(), "it gives ",
            counted(c.outputs.size(), "output"), ", and the file lists ", node.outputs.size());
    for (size_t i = 0; i < c.outputs.size() && !c.is_rounded; ++i) {
      c.outputs[i] = c.rounded(c.outputs[i], i);
    }
    return c.outputs;
  }

  void keep_opaque(Conversion& c, std::vector<ValueId> inputs) {
    const std::optional<CustomCall> call = call_of(c.node, file_);
    if (call && is_defined(c.node.op_type)) {
      c.outputs = b_.add_custom(c.node.op_type, *call, std::move(inputs));
      return;
    }
    if (inputs.empty()) inputs.push_back(b_.scalar(0));  // Every node has an input.
    for (const TensorId id : c.node.outputs) {
      const FileTensor& tensor = file_.tensors[id];
      const Opaque op{c.node.op_type,
                      static_cast<int32_t>(c.outputs.size()),
                      computed_dtype(tensor),
                      declared_shape(tensor),
                      {},
                      call};
      c.outputs.push_back(b_.add(op, inputs));
    }
    opaque_[c.node.op_type].push_back(c.node.name);
  }

  void check(ValueId value, const FileTensor& tensor) const {
    const Type type = b_.type(value);
    require(type.dtype == computed_dtype(tensor), "it gives ", type.dtype,
            ", and the file declares `", tensor.name, "` as ", tensor.type);
    // Not every file marks all the axes that follow from a free one.
    require(resized_ || fits_declared_shape(type.shape, tensor), "it gives the shape ", type.shape,
            ", and the file declares `", tensor.name, "` as ", tensor.shape);
  }

  void report() {
    for (const auto& [op_type, nodes] : opaque_) {
      reporter_.warn("opaque-operator"_code,
                     cat("the operator ", op_type, " is unknown, so it is kept but cannot be run"),
                     "name a --plugin that defines it, end the model before it with "
                     "--end-node-names, or convert it with only the operators of docs/tflite.md",
                     nodes);
    }
    if (!errors_.empty()) throw Error(std::move(errors_));
  }

  const File& file_;
  Reporter& reporter_;
  Builder b_;
  Values values_{file_, b_};
  bool resized_ = false;     ///< An input's shape is not the stored one, so no other need be.
  std::set<TensorId> lost_;  ///< Outputs of failed nodes that have no stand-in.
  std::map<std::string, std::vector<std::string>> opaque_;
  std::vector<Diagnostic> errors_;
};

}  // namespace

Import import_tflite(SourceFiles& source, const Path& path, const GivenInputs& given,
                     Reporter& reporter) {
  try {
    const File file = parse_file(source.model);
    for (const FileNode& node : file.nodes) refuse_compiled(path, node.op_type);
    Import import = Importer(file, reporter).run(given);
    import.metadata = appended_metadata(source.model);
    return import;
  } catch (const Damaged& cause) {
    throw Error("file-damaged"_code,
                cat("cannot read the TFLite model `", path, "`: ", cause.what()),
                "copy, download or convert it again");
  } catch (const Unsupported& cause) {
    throw Error("invalid-model"_code, cat("`", path, "` is not a usable model: ", cause.what()),
                std::string(convert_otherwise));
  } catch (const Invalid& cause) {
    throw Error("invalid-model"_code, cat("`", path, "` is not a usable model: ", cause.what()),
                "check that it runs in LiteRT, or convert it again");
  }
}

}  // namespace edgewise::tflite_format
