#include "formats/onnx/import.h"

#include "formats/onnx/importer.h"

namespace edgewise {
namespace {

constexpr int64_t oldest_opset = 7;

onnx_format::File parse(SourceFiles& source, const Path& path) {
  try {
    return onnx_format::parse_file(source.model, [&](const std::string& location) {
      return external_weights(source, path, location);
    });
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("cannot read the ONNX model `", path, "`: ", cause.what()),
                "copy, download or export it again");
  }
}

}  // namespace

std::string_view external_weights(SourceFiles& source, const Path& model,
                                  const std::string& location) {
  if (const auto known = source.external.find(location); known != source.external.end()) {
    return known->second;
  }
  require(stays_inside(location), "its file `", location, "` is outside the model's folder");
  const Path path = model.parent_path() / Path(location).lexically_normal();
  if (std::error_code ignored; !exists(path, ignored)) {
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
          "its file `", location, "` is no regular file, or leads outside the model's folder");
  return source.external[location] = read_file(path);
}

Import import_onnx(SourceFiles& source, const Path& path, const InputShapes& shapes,
                   Reporter& reporter) {
  onnx_format::File file = parse(source, path);
  if (file.opset < oldest_opset) {
    throw Error(
        "unsupported-opset"_code,
        cat("`", path, "` uses opset ", file.opset, ", and the oldest supported is ", oldest_opset),
        "export it again, or raise it with onnx.version_converter");
  }
  try {
    return onnx_format::import_file(std::move(file), shapes, reporter);
  } catch (const Invalid& cause) {
    throw Error("invalid-model"_code, cat("`", path, "` is not a usable model: ", cause.what()),
                "check it with onnx.checker, or export it again");
  }
}

}  // namespace edgewise
