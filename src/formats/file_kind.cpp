#include "formats/file_kind.h"

#include "base/diagnostic.h"
#include "formats/archive/archive.h"
#include "formats/foreign.h"
#include "formats/protobuf_outline.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

/// ONNX has no signature and its fields come in any order, but only it has a graph in field 7.
bool is_whole_onnx(std::string_view bytes) {
  enum { ir_version = 1, graph = 7, opsets = 8 };
  const ProtobufOutline model(bytes);
  return model.is_whole() && model.has_bytes(graph) &&
         (model.has_number(ir_version) || model.has_bytes(opsets));
}

[[noreturn]] void refuse(const Path& path, const ForeignKind& kind) {
  throw Error("wrong-file-kind"_code, cat("`", path, "` is ", kind.what), std::string(kind.help));
}

}  // namespace

std::optional<int64_t> onnx_opset(std::string_view bytes) {
  enum Field { domain = 1, version = 2, opset_import = 8 };
  if (is_tflite(bytes)) return std::nullopt;
  for (const ProtobufOutline& entry : ProtobufOutline(bytes).messages(opset_import)) {
    if (entry.bytes(domain).empty() || entry.bytes(domain) == "ai.onnx") {
      return static_cast<int64_t>(entry.number(version));
    }
  }
  return std::nullopt;
}

bool is_tflite(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3" && !is_whole_onnx(bytes);
}

FileKind model_file_kind(std::string_view bytes, const Path& path) {
  if (is_whole_onnx(bytes)) return FileKind::onnx;
  if (looks_like_compiled_model(bytes)) return FileKind::compiled;
  if (looks_like_archive(bytes)) return FileKind::archive;
  if (is_tflite(bytes)) return FileKind::tflite;
  if (const std::optional<ForeignKind> kind = foreign_kind(bytes)) refuse(path, *kind);
  // Most writers start with field 1, the small IR version. The reader will say what is amiss.
  if (bytes.starts_with('\x08')) return FileKind::onnx;
  refuse(path, {"not a model", give_a_model});
}

void refuse_model_folder(const Path& path) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::error_code ignored; is_regular_file(path / name, ignored)) refuse(path, saved_model);
  }
}

}  // namespace edgewise
