#include "targets/manifest.h"

#include "base/version.h"
#include "formats/preprocessing_json.h"
#include "formats/text_file.h"

namespace edgewise {
namespace {

constexpr int64_t format_version = 1;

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

Document preprocessing_json(std::span<const Port> inputs) {
  Document json(Document::Map{});
  for (const Port& port : inputs) {
    if (port.preprocessing) json.add(port.name, as_flag_values(*port.preprocessing));
  }
  return json;
}

Document decoder_json(const Description& description, const Chain& chain) {
  Document json;
  for_each_decoder(description.decoders, [&](const auto& own) {
    const Document fields = to_document(own);
    if (own.tasks.size() == 1) put(json, "task", own.tasks[0]);
    for (const auto& [name, value] : fields.as<Document::Map>()) json.add(name, value);
    if (!own.reads_heads) return;
    put(json, "heads", chain.heads);
    put(json, "head_shapes", chain.head_shapes);
  });
  return json;
}

Document segment_json(const Piece& piece) {
  Document json;
  put(json, "file", piece.file);
  put(json, "device", piece.segment.device);
  put(json, "inputs", mapped(piece.model.description.inputs, &Port::name));
  put(json, "outputs", mapped(piece.model.description.outputs, &Port::name));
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

Preprocessing preprocessing_in(const Document& values) {
  Preprocessing preprocessing{read_field<Color>(values, "color"),
                              read_field<std::vector<float>>(values, "mean"),
                              read_field<std::vector<float>>(values, "std")};
  preprocessing.set_resize(read_field<std::string>(values, "resize"));
  preprocessing.pad_value = read_field<int32_t>(values, "pad_value");
  preprocessing.antialias =
      values.find("antialias") != nullptr && read_field<bool>(values, "antialias");
  return preprocessing;
}

void read_decoder(const Document& decoder, Manifest& results) {
  if (decoder.is<std::nullptr_t>()) return;
  const auto task = read_field<std::string>(decoder, "task");
  std::vector<Decoder>& decoders = results.description.decoders;
  for_each_kind_of_decoder([&]<class Kind>(const Kind&) {
    if (!contains(Kind::tasks, task)) return;
    Document::Map own = decoder.as<Document::Map>();
    std::erase_if(own, [&](const auto& entry) {
      return entry.first.starts_with("head") || (entry.first == "task" && Kind::tasks.size() == 1);
    });
    decoders.emplace_back(from_document<Kind>(Document(own)));
  });
  require(!decoders.empty(), "the task `", task, "` is unknown");
  if (reads_heads(decoders[0])) {
    results.heads = read_field<std::vector<std::string>>(decoder, "heads");
    results.head_shapes = read_field<std::vector<Shape>>(decoder, "head_shapes");
  }
  require(results.heads.size() == results.head_shapes.size(), "the heads do not all have a shape");
  for (const Shape& shape : results.head_shapes) check_shape(shape);
  check_decoders(results.description, results.head_shapes, Layout::nchw);
}

void check_segment(const ListedSegment& segment) {
  for (const Path file : {segment.file, segment.runtime_file.value_or(segment.file)}) {
    require(file == file.filename() && stays_inside(file), "`", file, "` is not in its folder");
  }
  const DeviceIo& io = segment.device_io;
  require(segment.repeat > 0 &&
              (segment.device == Device::host || (io.inputs.size() == segment.inputs.size() &&
                                                  io.outputs.size() == segment.outputs.size())),
          "the entry for `", segment.file, "` contradicts itself");
  for (const std::vector<DeviceTensor>* tensors : {&io.inputs, &io.outputs}) {
    for (const DeviceTensor& tensor : *tensors) {
      check_shape(tensor.shape);
      require(tensor.shape.rank() == 4 || !(tensor.layout || tensor.image), "`", tensor.name,
              "` has a layout, but not four axes");
    }
  }
}

Manifest results_in(const Document& manifest) {
  require(read_field<std::string>(manifest, "format") == bundle_format, "it is another program's");
  require(read_field<int64_t>(manifest, "version") <= format_version, "a newer Edgewise wrote it");
  Manifest results;
  Description& description = results.description;
  description.inputs = ports_in(manifest, "inputs");
  description.outputs = ports_in(manifest, "outputs");
  require(!description.inputs.empty(), "it has no inputs");
  for (Port& port : description.inputs) {
    const Document* preprocessing = manifest.at("preprocessing").find(port.name);
    if (preprocessing != nullptr) port.preprocessing = preprocessing_in(*preprocessing);
    if (port.layout && port.shape.rank() > 3) {
      port.items = static_cast<int32_t>(port.shape.part(0, port.shape.rank() - 3).product());
    }
    check_port(port);
  }
  read_decoder(manifest.at("decoder"), results);
  description.class_names = read_field<std::vector<std::string>>(manifest, "class_names");
  description.dropped_outputs = read_field<std::vector<DroppedOutput>>(manifest, "dropped_outputs");
  results.arch = read_field<std::string>(manifest, "arch");
  results.segments = read_field<std::vector<ListedSegment>>(manifest, "segments");
  for (const ListedSegment& segment : results.segments) check_segment(segment);
  if (manifest.find("estimate") != nullptr) {
    results.estimate = read_field<std::optional<Fidelity>>(manifest, "estimate");
  }
  return results;
}

}  // namespace

Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     const std::optional<Fidelity>& estimate, std::span<const std::string> files,
                     const Checksums& checksums) {
  Document json;
  put(json, "format", bundle_format);
  put(json, "version", format_version);
  put(json, "producer", program_version());
  put(json, "target", target.name());
  put(json, "arch", target.arch);
  put(json, "inputs", mapped(description.inputs, port_json));
  put(json, "outputs", mapped(description.outputs, port_json));
  put(json, "dropped_outputs", description.dropped_outputs);
  put(json, "preprocessing", preprocessing_json(description.inputs));
  put(json, "segments", mapped(chain.pieces, segment_json));
  put(json, "decoder", decoder_json(description, chain));
  put(json, "decoder_file",
      description.decoders.empty() ? std::nullopt : std::optional(decoder_name));
  put(json, "class_names", description.class_names);
  put(json, "estimate", estimate);
  put(json, "files", files);
  Document sums(Document::Map{});
  for (const auto& [name, sum] : checksums) put(sums, name, sum);
  put(json, "checksums", sums);
  return json;
}

std::optional<Manifest> read_manifest(const Path& path) {
  const Path file = is_file(path / manifest_name) ? path / manifest_name : path;
  if (lowercase(file.extension().string()) != ".json") return std::nullopt;
  try {
    return results_in(from_json(read_text(file)));
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("`", file, "` is not a bundle's manifest: ", cause.what()),
                "give the manifest.json that `export` wrote, or the archive");
  }
}

}  // namespace edgewise
