#include "targets/manifest.h"

#include "base/checksum.h"
#include "base/reflect.h"
#include "base/version.h"
#include "formats/json.h"
#include "formats/recipe_json.h"

namespace edgewise {
namespace {

constexpr std::string_view format_name = "edgewise-bundle";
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

std::string role_of(const Piece& piece, const Chain& chain) {
  for (const Piece& other : chain.pieces) {
    const std::vector<std::string>& replaces = other.device_io.replaces;
    if (std::count(replaces.begin(), replaces.end(), piece.file) > 0) {
      return cat("only beside the ONNX files, and not beside the compiled `", other.file, "`");
    }
  }
  if (piece.segment.device == Device::host) {
    return piece.runtime_file ? cat("on the host, as it is or as `", *piece.runtime_file, "`")
                              : "on the host";
  }
  return piece.segment.repeat == 1
             ? "on the NPU"
             : cat("on the NPU, once for each of ", piece.segment.repeat, " items");
}

}  // namespace

Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     std::span<const std::string> files, const Checksums& checksums) {
  Document::List segments;
  segments.reserve(chain.pieces.size());
  for (const Piece& piece : chain.pieces) segments.push_back(segment_json(piece));
  Document json;
  put(json, "format", format_name);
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
  put(json, "class_names", description.class_names);
  put(json, "files", files);
  Document sums(Document::Map{});
  for (const auto& [name, sum] : checksums) put(sums, name, sum);
  put(json, "checksums", sums);
  return json;
}

EarlierBundle bundle_in(const Path& folder) try {
  const Document manifest = from_json(read_file(folder / manifest_name));
  require(read_field<std::string>(manifest, "format") == format_name, "it is another program's");
  EarlierBundle bundle{{std::string(manifest_name)}, {}};
  const Document* sums = manifest.find("checksums");
  for (const std::string& name : read_field<std::vector<std::string>>(manifest, "files")) {
    if (!stays_inside(name)) continue;
    bundle.files.push_back(name);
    std::error_code missing;
    if (sums != nullptr && sums->find(name) != nullptr && file_size(folder / name, missing) > 0 &&
        !missing && read_field<int64_t>(*sums, name) != crc32(read_file(folder / name))) {
      bundle.edited.push_back(name);
    }
  }
  return bundle;
} catch (const Error&) {
  return {};
} catch (const Invalid&) {
  return {};
}

std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions) {
  std::string text =
      cat("# A model for ", target.name(), "\n\nThe segments run in this order:\n\n");
  for (const Piece& piece : chain.pieces) {
    text += cat("- `", piece.file, "` runs ", role_of(piece, chain), ".\n");
  }
  return cat(
      text,
      "\n`manifest.json` names the tensors that connect them, and states the preprocessing and "
      "the\ndecoder. Its `device_io` says what each compiled NPU segment takes and gives, which "
      "differs\nfrom that segment's file.\n\n",
      trim(instructions), "\n");
}

}  // namespace edgewise
