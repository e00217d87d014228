#include "formats/onnx/format.h"

#include <embedded/onnx_reference_py.h>

#include "formats/foreign.h"
#include "formats/protobuf_outline.h"

namespace edgewise::onnx_format {
namespace {

constexpr int64_t oldest_opset = 7;

/// ONNX has no signature and its fields come in any order, but only it has a graph in field 7.
bool is_whole_onnx(std::string_view bytes) {
  enum { ir_version = 1, graph = 7, opsets = 8 };
  const ProtobufOutline model(bytes);
  return model.is_whole() && model.has_bytes(graph) &&
         (model.has_number(ir_version) || model.has_bytes(opsets));
}

std::optional<int64_t> onnx_opset(std::string_view bytes) {
  enum Field { domain = 1, version = 2, opset_import = 8 };
  for (const ProtobufOutline& entry : ProtobufOutline(bytes).messages(opset_import)) {
    if (entry.bytes(domain).empty() || entry.bytes(domain) == "ai.onnx") {
      return static_cast<int64_t>(entry.number(version));
    }
  }
  return std::nullopt;
}

/// A weight file of the model at that path, which `source` then keeps.
std::string_view external_weights(SourceFiles& source, const Path& model,
                                  const std::string& location) {
  if (const auto known = source.external.find(location); known != source.external.end()) {
    return known->second;
  }
  require(stays_inside(location), "its file `", location, "` is outside the model's folder");
  const Path path = model.parent_path() / Path(location).lexically_normal();
  if (!is_there(path)) {
    throw Error("file-missing"_code,
                cat("`", model, "` keeps its weights in `", path, "`, which does not exist"),
                "copy that file beside the model");
  }
  // A download cache links the model and its weights alike into another folder.
  const auto lies_in = [real = canonical(path)](const Path& folder) {
    return stays_inside(real.lexically_relative(folder));
  };
  require(is_regular_file(path) && (lies_in(canonical(absolute(model).parent_path())) ||
                                    lies_in(canonical(model).parent_path())),
          "its file `", location, "` is not a regular file, or leads outside the model's folder");
  return source.external[location] = read_file(path);
}

File parse(SourceFiles& source, const Path& path) {
  try {
    return parse_file(source.model, [&](const std::string& location) {
      return external_weights(source, path, location);
    });
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("cannot read the ONNX model `", path, "`: ", cause.what()),
                "copy, download or export it again");
  }
}

Import import_onnx(SourceFiles& source, const Path& path, const GivenInputs& given,
                   Reporter& reporter) {
  File file = parse(source, path);
  for (const FileNode& node : file.body.nodes) refuse_compiled(path, node.op_type);
  if (file.opset < oldest_opset) {
    throw Error(
        "unsupported-opset"_code,
        cat("`", path, "` uses opset ", file.opset, ", and the oldest supported is ", oldest_opset),
        "export it again, or upgrade it with onnx.version_converter");
  }
  try {
    return import_file(std::move(file), given, reporter);
  } catch (const Invalid& cause) {
    throw Error("invalid-model"_code, cat("`", path, "` is not a usable model: ", cause.what()),
                "check it with onnx.checker, or export it again");
  }
}

}  // namespace

ModelFormat format() {
  return {
      .name = "onnx",
      .extension = ".onnx",
      .is_it = is_whole_onnx,
      // Most writers start with field 1, the small IR version. The reader will say what is amiss.
      .may_be = [](std::string_view bytes) { return bytes.starts_with('\x08'); },
      .import = import_onnx,
      .read_weights = [](SourceFiles& source, const Path& path) { parse(source, path); },
      .skeleton = skeleton,
      .opset = onnx_opset,
      .runtime = "onnxruntime",
      .runtime_script = embedded::onnx_reference_py};
}

}  // namespace edgewise::onnx_format
