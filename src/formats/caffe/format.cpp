#include "formats/caffe/format.h"

#include <embedded/caffe_reference_py.h>

#include "formats/caffe/conversion.h"
#include "formats/foreign.h"

namespace edgewise::caffe_format {
namespace {

/// Text in which a layer has a top.
bool is_prototxt(std::string_view bytes) {
  const std::string text = without_comments(bytes);
  return text.find('\0') == std::string::npos && text.find("top:") != std::string::npos &&
         std::ranges::any_of(
             std::array{"layer{", "layers{", "layer:{", "layers:{"},
             [&](const char* start) { return text.find(start) != std::string::npos; });
}

/// The one of the same name beside it, or else the only one there.
Path weights_for(const Path& path) {
  std::vector<Path> found;
  std::error_code ignored;
  for (const Path& other :
       std::filesystem::directory_iterator(absolute(path).parent_path(), ignored)) {
    if (lowercase(other.extension().string()) != ".caffemodel") continue;
    if (other.stem() == path.stem()) return other;
    found.push_back(other);
  }
  if (found.size() == 1) return found[0];
  throw Error(
      "file-missing"_code,
      cat("`", path, "` has no weights, and ",
          found.empty() ? "no .caffemodel lies" : "several .caffemodel files of other names lie",
          " beside it"),
      "name its .caffemodel with --weights");
}

void read_weights(SourceFiles& source, const Path& path) {
  if (!source.external.empty()) return;
  const Path weights = weights_for(path);
  source.external[weights.filename()] = read_file(weights);
}

template <class Parse>
auto parsed(Parse parse, std::string_view bytes, const Path& path, const char* help) try {
  return parse(bytes);
} catch (const Invalid& cause) {
  throw Error("file-damaged"_code, cat("cannot read the Caffe file `", path, "`: ", cause.what()),
              help);
}

const Converters& all_converters() {
  static const Converters all = [] {
    Converters table;
    for (const auto group :
         {arithmetic_converters, detection_converters, movement_converters, spatial_converters}) {
      table.merge(group());
    }
    return table;
  }();
  return all;
}

std::string key_of(const Layer& layer) {
  std::string key = lowercase(layer.type);
  std::erase(key, '_');
  return key;
}

/// Caffe takes any shape that it is fed, so a stated one is only the default. So is its batch.
void free_declared_shapes(Net& net, const GivenInputs& given, Reporter& reporter) {
  for (DeclaredInput& input : net.inputs) {
    if (!input.shape) continue;
    std::vector<Dimension>& sizes = *input.shape;
    if (given.shapes.contains(input.name) || given.shapes.contains("")) {
      std::ranges::fill(sizes, Dimension());
    } else if (net.inputs.size() == 1 && sizes.size() == 4 && sizes[0].size > 1) {
      reporter.note("batch-assumed"_code,
                    cat("the input `", input.name, "` is declared with a batch of ", *sizes[0].size,
                        "; using 1"),
                    "choose another with --tensor-shapes");
      sizes[0].size = 1;
    }
  }
}

Import import_caffe(SourceFiles& source, const Path& path, const GivenInputs& given,
                    Reporter& reporter) try {
  Net net = parsed(parse_net, source.model, path,
                   "correct that place; docs/caffe.md lists the layers that are read");
  for (const Layer& layer : net.layers) {
    if (!key_of(layer).ends_with("data") && !key_of(layer).ends_with("loss")) continue;
    throw Error("invalid-model"_code,
                cat("`", path, "` describes training: it has a ", layer.type, " layer"),
                "give the deploy .prototxt, which has an input in place of data, and no loss",
                {layer.node.name});
  }
  read_weights(source, path);
  const auto& [name, bytes] = *source.external.begin();
  if (const auto kind = foreign_kind(bytes); kind && !kind->what.ends_with("Caffe model")) {
    refuse(name, *kind);
  }
  const auto weights = parsed(parse_weights, bytes, name, "copy or download it again");
  LayerImporter importer;
  free_declared_shapes(net, given, reporter);
  importer.add_inputs(net.inputs, given, reporter);
  const std::string help = cat("check that `", name,
                               "` is this network's; docs/caffe.md lists the layers that are read");
  for (const Layer& layer : net.layers) {
    importer.add(layer.node, layer.type, help, [&](std::vector<ValueId> bottoms) {
      const auto converter = all_converters().find(key_of(layer));
      require_support(converter != all_converters().end(), "that type");
      const auto own = weights.find(layer.stored_name);
      return converter->second(
          {importer, importer.b, layer, std::move(bottoms),
           own != weights.end() ? std::span(own->second) : std::span<const Tensor>()});
    });
  }
  return importer.finish(net.outputs);
} catch (const Invalid& cause) {
  throw Error("invalid-model"_code, cat("`", path, "` is not a usable model: ", cause.what()),
              "give the deploy .prototxt, and check that it runs in Caffe");
}

Skeleton skeleton_of_net(std::string_view text) {
  const Net net = parse_net(text);
  Skeleton skeleton{{}, mapped(net.inputs, &DeclaredInput::name), net.outputs, {}, {}};
  for (const DeclaredInput& input : net.inputs) skeleton.tensors.push_back(declared_tensor(input));
  for (const Layer& layer : net.layers) {
    Document attributes(Document::Map{});
    const Document all = layer.parameters.document();
    for (const auto& [group, values] : all.as<Document::Map>()) {
      if (!group.ends_with("_param")) continue;
      for (const auto& [name, value] : values.as<Document::Map>()) attributes.add(name, value);
    }
    skeleton.nodes.push_back(
        {layer.node.name, layer.type, layer.node.inputs, layer.node.outputs, attributes});
  }
  return skeleton;
}

}  // namespace

ModelFormat format() {
  return {.name = "caffe",
          .extension = ".prototxt",
          .is_it = is_prototxt,
          .import = import_caffe,
          .read_weights = read_weights,
          .skeleton = skeleton_of_net,
          .takes_weights = true,
          .runtime = "opencv",
          .runtime_script = embedded::caffe_reference_py};
}

}  // namespace edgewise::caffe_format
