#include "formats/har/format.h"

#include <set>

#include "formats/har/layers.h"

namespace edgewise::har_format {
namespace {

/// A tar file whose first member has one of an archive's endings.
bool is_har(std::string_view bytes) {
  constexpr size_t magic_offset = 257;
  const std::string_view start = bytes.substr(0, 2048);
  return start.size() > magic_offset && start.substr(magic_offset).starts_with("ustar") &&
         std::ranges::any_of(std::array{".hn", ".npz", ".json", ".alls", ".hef", ".onnx"},
                             [&](const char* ending) {
                               return start.find(cat(ending) + '\0') != std::string_view::npos;
                             });
}

DeclaredInput declared(const Layer& layer) {
  return {layer.node.name, "float32", mapped(layer.shapes[0], [](int64_t size) {
            return Dimension{size, {}};
          })};
}

/// Between layers, maps have their channels last, as the archive states them.
class Importer {
 public:
  explicit Importer(const File& file) : file_(file) {}

  Import run(const GivenInputs& given, Reporter& reporter) {
    importer_.add_inputs(mapped(file_.inputs, declared), given, reporter);
    for (const Layer& layer : file_.layers) {
      importer_.add(layer.node, layer.type, "write the archive again with Hailo's parser",
                    [&](std::vector<ValueId> inputs) { return add(layer, std::move(inputs)); });
    }
    for (const auto& [cause, nodes] : undefined_) {
      reporter.warn("opaque-operator"_code,
                    cat(cause, "; the model parses, but cannot be run through it"),
                    "run the model that the archive was made from", nodes);
    }
    if (!unchecked_.empty()) {
      reporter.note(
          "layers-unchecked"_code,
          cat("how these layers are read has not been checked against a real archive: ",
              join(unchecked_)),
          "`verify MODEL --against` this file compares it with the model that it was made from");
    }
    if (file_.state != "hailo_model") {
      reporter.note("scales-dropped"_code,
                    cat("the archive's state is `", file_.state,
                        "`; it is read with its float weights, as it was parsed"));
    }
    Import import = importer_.finish(file_.outputs);
    for (const Layer& input : file_.inputs) import.nodes.push_back(input.node);
    return import;
  }

 private:
  ValueId turned(ValueId id, const Permutation& order) {
    return importer_.b.shape(id).rank() == 4 ? importer_.b.transpose(id, order) : id;
  }

  std::vector<ValueId> add(const Layer& layer, std::vector<ValueId> inputs) {
    try {
      std::vector<ValueId> outputs =
          convert(importer_, file_, layer,
                  mapped(inputs, [&](ValueId id) { return turned(id, nhwc_to_nchw()); }));
      if (layer.type != "dense" && layer.type != "softmax") unchecked_.insert(layer.type);
      for (ValueId& id : outputs) id = turned(id, nchw_to_nhwc());
      return outputs;
    } catch (const Invalid& cause) {
      const std::string why = cat("for ", layer.type, ", ", cause.what());
      undefined_[why].push_back(layer.node.name);
      if (inputs.empty()) inputs.push_back(importer_.b.scalar(0));
      int32_t index = 0;
      return mapped(layer.shapes, [&](const Shape& shape) {
        return importer_.b.add(Opaque{layer.type, index++, DType::float32, shape, why}, inputs);
      });
    }
  }

  const File& file_;
  LayerImporter importer_;
  std::map<std::string, std::vector<std::string>> undefined_;  ///< Layers, by cause.
  std::set<std::string> unchecked_;                            ///< Types.
};

Import import_har(SourceFiles& source, const Path& path, const GivenInputs& given,
                  Reporter& reporter) try {
  const File file = parse_file(source.model);
  return Importer(file).run(given, reporter);
} catch (const Invalid& cause) {
  throw Error("file-damaged"_code,
              cat("cannot read the Hailo archive `", path, "`: ", cause.what()),
              "copy it again, or write it again with Hailo's parser");
}

Skeleton skeleton_of_har(std::string_view bytes) {
  const File file = parse_file(bytes);
  Skeleton skeleton{{}, {}, file.outputs, {}, {}};
  for (const Layer& input : file.inputs) {
    skeleton.inputs.push_back(input.node.name);
    skeleton.tensors.push_back(declared_tensor(declared(input)));
  }
  for (const Layer& layer : file.layers) {
    Document attributes = layer.parameters;
    attributes.add("original_names", Document(join(layer.node.originals)));
    skeleton.nodes.push_back(
        {layer.node.name, layer.type, layer.node.inputs, layer.node.outputs, attributes});
  }
  return skeleton;
}

}  // namespace

ModelFormat format() {
  return {.name = "har",
          .extension = ".har",
          .is_it = is_har,
          .import = import_har,
          .skeleton = skeleton_of_har,
          .runtime = {},
          .runtime_script = {}};
}

}  // namespace edgewise::har_format
