#include "flow/outline.h"

#include "formats/archive/archive.h"
#include "formats/file_kind.h"

namespace edgewise {

std::string_view external_weights(SourceFiles& source, const Path& model,
                                  const std::string& location) {
  if (source.external.contains(location)) return source.external.at(location);
  const Path path = model.parent_path() / Path(location).lexically_normal();
  std::error_code ignored;
  require(stays_inside(location) && is_regular_file(path, ignored),
          "its weights are not beside it");
  return source.external[location] = read_file(path);
}

Outline outline_of(const Path& model) {
  Outline outline;
  if (std::error_code ignored; !is_regular_file(model, ignored)) return outline;
  SourceFiles source{read_file(model), {}};
  outline.is_parsed = model_file_kind(source.model, model) == FileKind::archive;
  if (outline.is_parsed) source = read_archive(source.model, model).source;
  if (is_tflite(source.model)) return outline;
  const auto weights = [&](const std::string& location) {
    return external_weights(source, model, location);
  };
  try {
    onnx_format::File file = onnx_format::parse_file(source.model, weights);
    outline.inputs = std::move(file.inputs);
    outline.nodes = std::move(file.body.nodes);
  } catch (const Invalid&) {
    return outline;
  }
  return outline;
}

}  // namespace edgewise
