#include "formats/onnx/import.h"

#include "formats/onnx/importer.h"

namespace edgewise {
namespace {

constexpr int64_t oldest_opset = 7;

std::string_view external_file(SourceFiles& source, const Path& model,
                               const std::string& location) {
  if (const auto known = source.external.find(location); known != source.external.end()) {
    return known->second;
  }
  require(stays_inside(location), "its file `", location, "` is outside the model's folder");
  const Path path = model.parent_path() / Path(location).lexically_normal();
  if (std::error_code ignored; !exists(path, ignored)) {
    throw Error(code::file_missing,
                cat("`", model, "` keeps its weights in `", path, "`, which does not exist"),
                "copy that file beside the model");
  }
  return source.external[location] = read_file(path);
}

onnx_format::File parse(SourceFiles& source, const Path& path) {
  try {
    return onnx_format::parse_file(source.model, [&](const std::string& location) {
      return external_file(source, path, location);
    });
  } catch (const Invalid& cause) {
    throw Error(code::file_damaged, cat("cannot read the ONNX model `", path, "`: ", cause.what()),
                "copy, download or export it again");
  }
}

}  // namespace

Import import_onnx(SourceFiles& source, const Path& path, const InputShapes& shapes,
                   Reporter& reporter) {
  onnx_format::File file = parse(source, path);
  if (file.opset < oldest_opset) {
    throw Error(
        code::unsupported_opset,
        cat("`", path, "` uses opset ", file.opset, ", and the oldest supported is ", oldest_opset),
        "export it again, or raise it with onnx.version_converter");
  }
  try {
    return onnx_format::import_file(std::move(file), shapes, reporter);
  } catch (const Invalid& cause) {
    throw Error(code::invalid_model, cat("`", path, "` is not a usable model: ", cause.what()),
                "check it with onnx.checker, or export it again");
  }
}

}  // namespace edgewise
