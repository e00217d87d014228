#include "device/manifest.h"

#include "base/reflect.h"

namespace edgewise {
namespace {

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
  preprocessing.is_deep = values.find("deep") != nullptr && read_field<bool>(values, "deep");
  return preprocessing;
}

Decoder decoder_in(const Document& decoder) {
  const auto task = read_field<std::string>(decoder, "task");
  std::optional<Decoder> found;
  for_each_kind_of_decoder([&]<class Kind>(const Kind&) {
    if (!contains(Kind::tasks, task)) return;
    Document::Map own = decoder.as<Document::Map>();
    std::erase_if(own, [&](const auto& entry) {
      return entry.first.starts_with("head") || (entry.first == "task" && Kind::tasks.size() == 1);
    });
    found = from_document<Kind>(Document(own));
  });
  require(found.has_value(), "the task `", task, "` is unknown");
  return std::move(*found);
}

void read_decoders(const Document& manifest, Manifest& results) {
  const Document& decoder = manifest.at("decoder");
  if (decoder.is<std::nullptr_t>()) return;
  std::vector<Decoder>& decoders = results.description.decoders = {decoder_in(decoder)};
  if (const Document* more = manifest.find("more_decoders")) {
    append(decoders, mapped(more->as<Document::List>(), decoder_in));
  }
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
      require(tensor.shape.rank() == 4 || !(tensor.layout || tensor.file_layout || tensor.image),
              "`", tensor.name, "` has a layout, but not four axes");
    }
  }
}

Manifest results_in(const Document& manifest) {
  require(read_field<std::string>(manifest, "format") == bundle_format, "it is another program's");
  require(read_field<int64_t>(manifest, "version") <= manifest_version,
          "a newer Edgewise wrote it");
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
  check_supplied_inputs(description);
  read_decoders(manifest, results);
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

Manifest manifest_in(const Path& file, FunctionRef<Document()> parse) try {
  return results_in(parse());
} catch (const Invalid& cause) {
  throw Error("file-damaged"_code, cat("`", file, "` is not a bundle's manifest: ", cause.what()),
              "give the manifest.json that `export` wrote, or the archive");
}

std::optional<Path> bundle_at(const Path& path) {
  if (is_file(path / manifest_name)) return path;
  if (path.filename() != manifest_name || !is_file(path)) return std::nullopt;
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace edgewise
