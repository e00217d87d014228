#include "targets/manifest.h"

#include "base/version.h"
#include "formats/preprocessing_json.h"
#include "formats/text_file.h"

namespace edgewise {
namespace {

Document port_json(const Port& port) {
  Document json;
  put(json, "name", port.name);
  put(json, "shape", port.shape);
  // The segments compute in float32, whatever floats the user's file has.
  put(json, "dtype", port.dtype.find("float") != std::string::npos ? "float32" : port.dtype);
  if (port.layout) put(json, "layout", port.layout);
  if (port.levels) put(json, "levels", port.levels);
  put_supply(json, port);
  return json;
}

Document preprocessing_json(std::span<const Port> inputs) {
  Document json(Document::Map{});
  for (const Port& port : inputs) {
    if (port.preprocessing) json.add(port.name, as_flag_values(*port.preprocessing));
  }
  return json;
}

Document decoder_json(const Decoder& decoder) {
  Document json;
  std::visit(
      [&](const auto& own) {
        const Document fields = to_document(own);
        if (own.tasks.size() == 1) put(json, "task", own.tasks[0]);
        for (const auto& [name, value] : fields.as<Document::Map>()) json.add(name, value);
      },
      decoder);
  return json;
}

/// The first lists the heads of all.
void put_decoders(Document& json, std::span<const Decoder> decoders, const Chain& chain) {
  Document first = decoders.empty() ? Document() : decoder_json(decoders[0]);
  if (!decoders.empty() && reads_heads(decoders[0])) {
    put(first, "heads", chain.heads);
    put(first, "head_shapes", chain.head_shapes);
  }
  put(json, "decoder", first);
  if (decoders.size() > 1) put(json, "more_decoders", mapped(decoders.subspan(1), decoder_json));
}

Document segment_json(const Piece& piece) {
  Document json;
  put(json, "file", piece.file);
  put(json, "device", piece.segment.device);
  put(json, "inputs", mapped(piece.model.description.inputs, &Port::name));
  put(json, "outputs", mapped(piece.model.description.outputs, &Port::name));
  put(json, "repeat", piece.segment.repeat);
  put(json, "runtime_file", piece.runtime_file);
  if (piece.segment.device == Device::npu) put(json, "device_io", piece.device_io);
  return json;
}

}  // namespace

Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     const std::optional<Fidelity>& estimate, std::span<const std::string> files,
                     const Checksums& checksums) {
  Document json;
  put(json, "format", bundle_format);
  put(json, "version", manifest_version);
  put(json, "producer", program_version());
  put(json, "target", target.name());
  put(json, "arch", target.arch);
  put(json, "inputs", mapped(description.inputs, port_json));
  put(json, "outputs", mapped(description.outputs, port_json));
  put(json, "dropped_outputs", description.dropped_outputs);
  put(json, "preprocessing", preprocessing_json(description.inputs));
  put(json, "segments", mapped(chain.pieces, segment_json));
  put_decoders(json, description.decoders, chain);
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
  return manifest_in(file, [&] { return from_json(read_text(file)); });
}

}  // namespace edgewise
