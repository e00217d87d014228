#include "targets/manifest.h"

#include "base/reflect.h"
#include "base/version.h"
#include "formats/json.h"
#include "formats/recipe_json.h"
#include "formats/text_file.h"

namespace edgewise {
namespace {

constexpr int64_t format_version = 1;

std::vector<std::string> names_of(std::span<const Port> ports) {
  std::vector<std::string> list;
  list.reserve(ports.size());
  for (const Port& port : ports) list.push_back(port.name);
  return list;
}

Document port_json(const Port& port) {
  Document json;
  put(json, "name", port.name);
  put(json, "shape", port.shape);
  // The segments compute in float32, whatever floats the user's file has.
  put(json, "dtype", port.dtype.find("float") != std::string::npos ? "float32" : port.dtype);
  if (port.layout) put(json, "layout", port.layout);
  if (port.levels) put(json, "levels", port.levels);
  return json;
}

Document::List ports_json(std::span<const Port> ports) {
  Document::List list;
  list.reserve(ports.size());
  for (const Port& port : ports) list.push_back(port_json(port));
  return list;
}

Document preprocessing_json(std::span<const Port> inputs) {
  Document json(Document::Map{});
  for (const Port& port : inputs) {
    if (port.recipe) json.add(port.name, as_flag_values(*port.recipe));
  }
  return json;
}

Document decoder_json(const Description& description, const Chain& chain) {
  if (description.classifier) {
    Document json;
    put(json, "task", "classify");
    put(json, "classes", description.classifier->classes);
    put(json, "gives_logits", description.classifier->gives_logits);
    return json;
  }
  if (!description.detector) return {};
  Document json = to_document(description.detector);
  put(json, "heads", chain.heads);
  put(json, "head_shapes", chain.head_shapes);
  return json;
}

Document segment_json(const Piece& piece) {
  Document json;
  put(json, "file", piece.file);
  put(json, "device", piece.segment.device);
  put(json, "inputs", names_of(piece.model.description.inputs));
  put(json, "outputs", names_of(piece.model.description.outputs));
  put(json, "repeat", piece.segment.repeat);
  if (piece.segment.device == Device::host) {
    put(json, "runtime_file", piece.runtime_file);
  } else {
    put(json, "device_io", piece.device_io);
  }
  return json;
}

std::vector<Port> ports_in(const Document& manifest, std::string_view key) {
  std::vector<Port> ports;
  for (const Document& entry : manifest.at(key).as<Document::List>()) {
    Port& port = ports.emplace_back(from_document<Port>(entry));
    port.varies = port.shape.contains(-1);
    if (!port.varies) check_shape(port.shape);
  }
  return ports;
}

Recipe recipe_in(const Document& values) {
  Recipe recipe{read_field<Color>(values, "color"), read_field<std::vector<float>>(values, "mean"),
                read_field<std::vector<float>>(values, "std")};
  recipe.set_resize(read_field<std::string>(values, "resize"));
  recipe.pad_value = read_field<int32_t>(values, "pad_value");
  recipe.antialias = values.find("antialias") != nullptr && read_field<bool>(values, "antialias");
  return recipe;
}

void read_decoder(const Document& decoder, ManifestResults& results) {
  if (decoder.is<std::nullptr_t>()) return;
  if (read_field<std::string>(decoder, "task") == "classify") {
    results.description.classifier = {read_field<int32_t>(decoder, "classes"),
                                      read_field<bool>(decoder, "gives_logits")};
    require(results.description.outputs.size() == 1, "a classifier has one output");
    return;
  }
  results.heads = read_field<std::vector<std::string>>(decoder, "heads");
  results.head_shapes = read_field<std::vector<Shape>>(decoder, "head_shapes");
  require(results.heads.size() == results.head_shapes.size(), "the heads do not all have a shape");
  for (const Shape& shape : results.head_shapes) check_shape(shape);
  Document::Map own = decoder.as<Document::Map>();
  std::erase_if(own, [](const auto& entry) { return entry.first.starts_with("head"); });
  check_heads(results.description.detector.emplace(from_document<Detector>(Document(own))),
              results.head_shapes, Layout::nchw);
}

ManifestResults results_in(const Document& manifest) {
  require(read_field<std::string>(manifest, "format") == bundle_format, "it is another program's");
  require(read_field<int64_t>(manifest, "version") <= format_version, "a newer Edgewise wrote it");
  ManifestResults results;
  Description& description = results.description;
  description.inputs = ports_in(manifest, "inputs");
  description.outputs = ports_in(manifest, "outputs");
  require(!description.inputs.empty(), "it has no inputs");
  for (Port& port : description.inputs) {
    const Document* recipe = manifest.at("preprocessing").find(port.name);
    if (recipe != nullptr) port.recipe = recipe_in(*recipe);
    if (port.layout && port.shape.rank() > 3) {
      port.items = static_cast<int32_t>(port.shape.part(0, port.shape.rank() - 3).product());
    }
    check_port(port);
  }
  read_decoder(manifest.at("decoder"), results);
  description.class_names = read_field<std::vector<std::string>>(manifest, "class_names");
  for (const Document& segment : manifest.at("segments").as<Document::List>()) {
    if (segment.find("device_io") == nullptr) continue;
    const std::vector<DeviceTensor> own = read_field<DeviceIo>(segment, "device_io").outputs;
    results.device_outputs.insert(results.device_outputs.end(), own.begin(), own.end());
  }
  return results;
}

}  // namespace

Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     std::span<const std::string> files, const Checksums& checksums) {
  Document::List segments;
  segments.reserve(chain.pieces.size());
  for (const Piece& piece : chain.pieces) segments.push_back(segment_json(piece));
  Document json;
  put(json, "format", bundle_format);
  put(json, "version", format_version);
  put(json, "producer", program_version());
  put(json, "target", target.name());
  put(json, "arch", target.arch);
  put(json, "inputs", ports_json(description.inputs));
  put(json, "outputs", ports_json(description.outputs));
  put(json, "dropped_outputs", description.dropped_outputs);
  put(json, "preprocessing", preprocessing_json(description.inputs));
  put(json, "segments", segments);
  put(json, "decoder", decoder_json(description, chain));
  put(json, "decoder_file", description.classes() > 0 ? std::optional(decoder_name) : std::nullopt);
  put(json, "class_names", description.class_names);
  put(json, "files", files);
  Document sums(Document::Map{});
  for (const auto& [name, sum] : checksums) put(sums, name, sum);
  put(json, "checksums", sums);
  return json;
}

std::optional<ManifestResults> read_manifest(const Path& path) {
  std::error_code ignored;
  const Path file = is_regular_file(path / manifest_name, ignored) ? path / manifest_name : path;
  if (lowercase(file.extension().string()) != ".json") return std::nullopt;
  try {
    return results_in(from_json(read_text(file)));
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("`", file, "` is not a bundle's manifest: ", cause.what()),
                "give the manifest.json that `export` wrote, or the archive");
  }
}

}  // namespace edgewise
