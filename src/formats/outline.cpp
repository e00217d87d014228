#include "formats/outline.h"

#include "formats/file_kind.h"

namespace edgewise {

Outline outline_of(const Path& model) {
  Outline outline;
  if (!is_file(model)) return outline;
  const auto [kind, source] = read_source(model);
  outline.is_parsed = kind == FileKind::archive;
  if (source.format != format_named("onnx")) return outline;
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
