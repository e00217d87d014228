#include "formats/har/file.h"

#include "base/reflect.h"
#include "formats/archive/zip.h"
#include "formats/json.h"
#include "formats/onnx/order.h"

namespace edgewise::har_format {
namespace {

using Names = std::vector<std::string>;
using Members = std::map<std::string, FileBytes>;

const FileBytes* member_ending(const Members& members, std::string_view ending) {
  for (const auto& [name, bytes] : members) {
    if (name.ends_with(ending)) return &bytes;
  }
  return nullptr;
}

/// Others have one output, which each of their readers takes.
bool splits(const Document& layer) {
  return read_field<std::string>(layer, "type").ends_with("_splitter");
}

/// What `reader` takes from the layer `name`, when it names that for the `turn`-th time.
std::string tensor_for(const Document& layers, const std::string& name, const std::string& reader,
                       int64_t turn) {
  if (!splits(layers.at(name))) return name;
  const auto readers = read_field<Names>(layers.at(name), "output");
  for (size_t index = 0; index < readers.size(); ++index) {
    if (readers[index] == reader && turn-- == 0) return cat(name, ":", index);
  }
  reject("`", name, "` has no output for `", reader, "`");
}

Layer read_layer(const Document& layers, const std::string& name, const Document& entry) try {
  Layer layer{{name, {}, {}},
              read_field<std::string>(entry, "type"),
              Document(Document::Map{}),
              read_field<std::vector<Shape>>(entry, "output_shapes")};
  if (entry.find("original_names") != nullptr) {
    layer.node.originals = read_field<Names>(entry, "original_names");
  }
  if (const Document* own = entry.find("params")) {
    layer.parameters = Document(own->as<Document::Map>());
  }
  require(!layer.shapes.empty(), "it has no output shape");
  if (!splits(entry)) layer.shapes.resize(1);
  for (Shape& shape : layer.shapes) {
    require(shape.rank() > 0, "a shape is empty");
    shape[0] = 1;
    check_shape(shape);
    layer.node.outputs.push_back(splits(entry) ? cat(name, ":", layer.node.outputs.size()) : name);
  }
  std::map<std::string, int64_t> turns;
  for (const std::string& input : read_field<Names>(entry, "input")) {
    layer.node.inputs.push_back(tensor_for(layers, input, name, turns[input]++));
  }
  return layer;
} catch (const Invalid& cause) {
  reject("in the layer `", name, "`, ", cause.what());
}

void read_network(const Document& network, File& file) {
  const Document& layers = network.at("layers");
  std::map<std::string, Layer> by_name;
  onnx_format::Body order;
  for (const auto& [name, entry] : layers.as<Document::Map>()) {
    Layer layer = read_layer(layers, name, entry);
    if (layer.type == "input_layer") {
      file.inputs.push_back(std::move(layer));
    } else if (layer.type == "output_layer") {
      append(file.outputs, layer.node.inputs);
    } else {
      order.nodes.push_back({name, {}, layer.node.inputs, layer.node.outputs, {}});
      by_name.emplace(name, std::move(layer));
    }
  }
  if (const Document* own = network.find("net_params");
      own != nullptr && own->find("output_layers_order") != nullptr) {
    const auto feeders = read_field<Names>(*own, "output_layers_order");
    std::ranges::stable_sort(file.outputs, {}, [&](const std::string& name) {
      return std::ranges::find(feeders, name.substr(0, name.find(':')));
    });
  }
  order.outputs = file.outputs;
  onnx_format::put_in_running_order(order);
  for (const onnx_format::FileNode& node : order.nodes) {
    file.layers.push_back(by_name.at(node.name));
  }
}

}  // namespace

File parse_file(std::string_view bytes) {
  const Members members = open_tar(FileBytes::in_memory(std::string(bytes)));
  const FileBytes* index = member_ending(members, ".metadata.json");
  require(index != nullptr, "it has no .metadata.json");
  const Document metadata = from_json(index->read());
  const auto named = [&](std::string_view key) {
    const Document* name = metadata.find(key);
    return name != nullptr && name->is<std::string>()
               ? member_ending(members, name->as<std::string>())
               : nullptr;
  };
  // Optimizing changes the network. The one as it was parsed goes with the float weights.
  const FileBytes* network = member_ending(members, ".native.hn");
  if (network == nullptr) network = named("hn");
  require(network != nullptr, "it has no .hn file");
  File file;
  file.state = read_field<std::string>(metadata, "state");
  read_network(from_json(network->read()), file);
  // An archive may be saved without its weights.
  constexpr int64_t empty_zip = 22;
  if (const FileBytes* weights = named("params");
      weights != nullptr && weights->size() > empty_zip) {
    file.arrays = open_zip(*weights, deflate_growth);
  }
  return file;
}

}  // namespace edgewise::har_format
