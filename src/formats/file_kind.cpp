#include "formats/file_kind.h"

#include "formats/archive/archive.h"
#include "formats/foreign.h"
#include "runtime/model_file.h"

namespace edgewise {

ModelFileKind model_file_kind(std::string_view bytes, const Path& path) {
  for (const ModelFormat& format : all_formats()) {
    if (format.is_it(bytes)) return {FileKind::source, &format};
  }
  if (looks_like_compiled_model(bytes)) return {FileKind::compiled};
  if (looks_like_archive(bytes)) return {FileKind::archive};
  if (const std::optional<ForeignKind> kind = foreign_kind(bytes)) refuse(path, *kind);
  for (const ModelFormat& format : all_formats()) {
    if (format.may_be != nullptr && format.may_be(bytes)) return {FileKind::source, &format};
  }
  refuse(path, {"not a model", give_a_model});
}

std::pair<FileKind, SourceFiles> read_source(const Path& path) {
  std::string bytes = read_file(path);
  const auto [kind, format] = model_file_kind(bytes, path);
  if (kind == FileKind::archive) return {kind, read_archive(FileBytes(path), path).source};
  return {kind, {format, std::move(bytes)}};
}

bool is_named_as_model(const Path& path) {
  const std::string ending = lowercase(path.extension().string());
  return ending == ".ewa" || ending == ".ewm" ||
         contains(mapped(all_formats(), &ModelFormat::extension), ending);
}

void refuse_model_folder(const Path& path) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (is_file(path / name)) refuse(path, saved_model);
  }
}

}  // namespace edgewise
