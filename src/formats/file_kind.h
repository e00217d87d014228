#pragma once

#include <array>
#include <string_view>

#include "base/files.h"

namespace edgewise {

enum class FileKind { onnx, archive, compiled };
constexpr auto names(FileKind) { return std::array{"onnx", "archive", "compiled"}; }

/// Tells the kind by content. For anything else, throws an Error that says what it is.
FileKind model_file_kind(std::string_view bytes, const Path& path);

}  // namespace edgewise
