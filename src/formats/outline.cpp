#include "formats/outline.h"

#include "formats/archive/archive.h"
#include "formats/file_kind.h"

namespace edgewise {

Outline outline_of(const Path& model) {
  Outline outline;
  if (std::error_code ignored; !is_regular_file(model, ignored)) return outline;
  SourceFiles source{read_file(model), {}};
  outline.is_parsed = model_file_kind(source.model, model) == FileKind::archive;
  if (outline.is_parsed) source = read_archive(FileBytes(model), model).source;
  if (is_tflite(source.model)) return outline;
  try {
    onnx_format::File file = onnx_format::parse_file(source.model, {});
    outline.inputs = std::move(file.inputs);
    outline.nodes = std::move(file.body.nodes);
  } catch (const Invalid&) {
    return outline;
  }
  return outline;
}

}  // namespace edgewise
