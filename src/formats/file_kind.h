#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "formats/model_format.h"

namespace edgewise {

enum class FileKind { source, archive, compiled };
constexpr auto names(FileKind) { return std::array{"source", "archive", "compiled"}; }

struct ModelFileKind {
  FileKind kind;
  const ModelFormat* format = nullptr;  ///< Of a source.
};

/// Tells the kind by content. For anything else, throws an Error that says what it is.
ModelFileKind model_file_kind(std::string_view bytes, const Path& path);
/// The model in that file, or the one that an archive there holds. A compiled one has no format.
std::pair<FileKind, SourceFiles> read_source(const Path& path);
bool is_named_as_model(const Path& path);

/// If `path` is a folder in which another framework saved a model, throws an Error that says so.
void refuse_model_folder(const Path& path);

}  // namespace edgewise
