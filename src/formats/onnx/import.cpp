#include "formats/onnx/import.h"

#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "formats/inputs.h"
#include "formats/onnx/file.h"
#include "onnx/converters.h"
#include "onnx/quantized.h"

namespace edgewise {
namespace onnx_format {
namespace {

constexpr int64_t oldest_opset = 7;

void make_names_unique(std::vector<FileNode>& nodes) {
  std::unordered_map<std::string, int> counts;
  for (const FileNode& node : nodes) ++counts[node.name];
  for (size_t index = 0; index < nodes.size(); ++index) {
    FileNode& node = nodes[index];
    if (node.name.empty() || counts[node.name] > 1) {
      node.name = cat(node.name.empty() ? node.op_type : node.name, "#", index);
    }
  }
}

/// The nodes that the outputs need, each after those that it reads, and otherwise in file order.
std::vector<const FileNode*> running_order(const File& file) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t index = 0; index < file.nodes.size(); ++index) {
    for (const std::string& name : file.nodes[index].outputs) {
      require(name.empty() || producers.emplace(name, index).second, "two nodes write the tensor `",
              name, "`");
    }
  }
  std::vector<size_t> needed;
  std::vector<bool> seen(file.nodes.size());
  const auto need = [&](const std::string& tensor) -> std::optional<size_t> {
    const auto found = producers.find(tensor);
    if (found == producers.end()) return std::nullopt;
    if (!seen[found->second]) needed.push_back(found->second);
    seen[found->second] = true;
    return found->second;
  };
  for (const FileValue& output : file.outputs) need(output.name);

  std::vector<std::vector<size_t>> readers(file.nodes.size());
  std::vector<int> waiting(file.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  size_t visited = 0;
  while (visited < needed.size()) {
    const size_t index = needed[visited++];
    for (const std::string& input : file.nodes[index].inputs) {
      if (const auto producer = need(input)) {
        readers[*producer].push_back(index);
        ++waiting[index];
      }
    }
    if (waiting[index] == 0) ready.push(index);
  }
  std::vector<const FileNode*> order;
  while (!ready.empty()) {
    const size_t index = ready.top();
    ready.pop();
    order.push_back(&file.nodes[index]);
    for (const size_t reader : readers[index]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  require(order.size() == needed.size(), "its nodes form a cycle");
  return order;
}

std::string remedy_for(std::string_view unknown_operator) {
  if (unknown_operator == "NonMaxSuppression" || unknown_operator == "TopK") {
    return "export the model without NMS and top-k, which Edgewise does itself";
  }
  if (unknown_operator == "ScatterND") {
    return "export the model without assignments to parts of tensors (`inplace=False` in YOLOv5)";
  }
  return "export the model without it, or end the model before it; docs/models.md lists the "
         "operators";
}

class Importer {
 public:
  Importer(const File& file, Reporter& reporter) : file_(file), reporter_(reporter) {}

  Model run(const InputShapes& shapes) {
    Description description;
    std::vector<DeclaredInput> declared_inputs;
    for (const FileValue& input : file_.inputs) {
      const auto element = element_type(input.element_type);
      require(element.has_value(), "the input `", input.name,
              "` is not a tensor of a supported type");
      declared_inputs.push_back({input.name, std::string(element->name), input.shape});
    }
    description.inputs = resolve_inputs(declared_inputs, shapes, reporter_);
    for (size_t i = 0; i < file_.inputs.size(); ++i) {
      const Port& port = description.inputs[i];
      values_[port.name] =
          b_.input(port.name, {element_type(file_.inputs[i].element_type)->dtype, port.shape, {}});
    }
    for (const auto& [name, tensor] : file_.initializers) {
      if (tensor) bind(name, b_.constant(*tensor));
    }
    for (const FileNode* node : running_order(file_)) convert(*node);
    report();

    require(!file_.outputs.empty(), "it has no outputs");
    for (const FileValue& output : file_.outputs) {
      const ValueId id = find(output.name);
      const auto declared = element_type(output.element_type);
      b_.graph.outputs.push_back(id);
      description.outputs.push_back({output.name,
                                     b_.shape(id),
                                     declared ? cat(declared->name) : cat(b_.type(id).dtype),
                                     {},
                                     {}});
    }
    return {std::move(description), pruned(b_.graph)};
  }

 private:
  void bind(const std::string& name, ValueId id) {
    values_[name] = id;
    if (b_.graph.values[id].name.empty()) b_.graph.values[id].name = name;
  }

  ValueId find(const std::string& name) const {
    const auto found = values_.find(name);
    if (found != values_.end()) return found->second;
    require_support(!file_.initializers.contains(name), "the element type of `", name, "`");
    require_support(!ignored_.contains(name), "reading `", name,
                    "`, an optional output of its node,");
    reject("nothing gives the tensor `", name, "`");
  }

  void convert(const FileNode& node) {
    const auto converter = all_.find(node.op_type);
    const bool blocked =
        std::any_of(node.inputs.begin(), node.inputs.end(),
                    [&](const std::string& name) { return !name.empty() && lost_.contains(name); });
    if (converter == all_.end()) {
      unknown_[node.op_type].push_back(node.name);
    } else if (!blocked && try_convert(node, converter->second)) {
      return;
    }
    lost_.insert(node.outputs.begin(), node.outputs.end());
  }

  bool try_convert(const FileNode& node, Converter converter) {
    const auto fail = [&](std::string_view code, const Invalid& cause, std::string help) {
      errors_.push_back({Severity::error,
                         std::string(code),
                         cat("cannot convert a ", node.op_type, " node: ", cause.what()),
                         {node.name},
                         std::move(help)});
      return false;
    };
    try {
      b_.origin.sources = {node.name};
      Conversion c{b_, node, file_.opset, {}, {}};
      for (const std::string& name : node.inputs) {
        c.inputs.push_back(name.empty() ? std::nullopt : std::optional(find(name)));
      }
      const ValueId first = converter(c);
      if (c.outputs.empty()) c.outputs.push_back(first);
      for (size_t i = 0; i < c.outputs.size(); ++i) bind(node.outputs[i], c.outputs[i]);
      ignored_.insert(node.outputs.begin() + std::ssize(c.outputs), node.outputs.end());
      if (c.was_training) training_.push_back(node.name);
      if (node.op_type == "QuantizeLinear") quantizers_.push_back(node.name);
      return true;
    } catch (const Unsupported& cause) {
      return fail(code::unsupported_operator, cause,
                  "export the model without this form of the operator");
    } catch (const Invalid& cause) {
      return fail(code::invalid_node, cause,
                  "check any --tensor-shapes, and that the model runs in ONNX Runtime");
    }
  }

  void report() {
    for (const auto& [op_type, nodes] : unknown_) {
      errors_.push_back({Severity::error, std::string(code::unsupported_operator),
                         cat("the operator ", op_type, " is not supported"), nodes,
                         remedy_for(op_type)});
    }
    if (!errors_.empty()) throw Error(std::move(errors_));
    if (!training_.empty()) {
      reporter_.warn(
          code::training_mode,
          "the model was exported in training mode; using the stored statistics and no dropout",
          "export it in evaluation mode", training_);
    }
    if (!quantizers_.empty()) {
      reporter_.warn(
          code::scales_not_kept,
          "the model is already quantized; it runs in float, and its scales are not reused",
          "convert the float model that it was made from", quantizers_);
    }
  }

  const File& file_;
  Reporter& reporter_;
  Builder b_;
  Converters all_ = [] {
    Converters all = converters();
    all.merge(quantized_converters());
    return all;
  }();
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_set<std::string> lost_;     ///< Outputs of nodes that failed, or that follow one.
  std::unordered_set<std::string> ignored_;  ///< Optional outputs that converters do not make.
  std::map<std::string, std::vector<std::string>> unknown_;
  std::vector<std::string> training_;
  std::vector<std::string> quantizers_;
  std::vector<Diagnostic> errors_;
};

std::string_view external_file(SourceFiles& source, const Path& model,
                               const std::string& location) {
  if (const auto known = source.external.find(location); known != source.external.end()) {
    return known->second;
  }
  const Path relative = Path(location).lexically_normal();
  require(!relative.empty() && relative.is_relative() && *relative.begin() != "..", "its file `",
          location, "` is outside the model's folder");
  const Path path = model.parent_path() / relative;
  if (std::error_code ignored; !exists(path, ignored)) {
    throw Error(code::file_missing,
                cat("`", model, "` keeps its weights in `", path, "`, which does not exist"),
                "copy that file beside the model");
  }
  return source.external[location] = read_file(path);
}

File parse(SourceFiles& source, const Path& path) {
  try {
    return parse_file(source.model, [&](const std::string& location) {
      return external_file(source, path, location);
    });
  } catch (const Invalid& cause) {
    throw Error(code::file_damaged, cat("cannot read the ONNX model `", path, "`: ", cause.what()),
                "copy, download or export it again");
  }
}

}  // namespace
}  // namespace onnx_format

Import import_onnx(SourceFiles& source, const Path& path, const InputShapes& shapes,
                   Reporter& reporter) {
  onnx_format::File file = onnx_format::parse(source, path);
  if (file.opset < onnx_format::oldest_opset) {
    throw Error(code::unsupported_opset,
                cat("`", path, "` uses opset ", file.opset, ", and the oldest supported is ",
                    onnx_format::oldest_opset),
                "export it again, or raise it with onnx.version_converter");
  }
  onnx_format::make_names_unique(file.nodes);
  try {
    return {onnx_format::Importer(file, reporter).run(shapes), file.metadata, {}, {}};
  } catch (const Invalid& cause) {
    throw Error(code::invalid_model, cat("`", path, "` is not a usable model: ", cause.what()),
                "check it with onnx.checker, or export it again");
  }
}

}  // namespace edgewise
