#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/files.h"

namespace edgewise {

enum class FileKind { onnx, archive, compiled, tflite };
constexpr auto names(FileKind) { return std::array{"onnx", "archive", "compiled", "tflite"}; }

/// Tells the kind by content. For anything else, throws an Error that says what it is.
FileKind model_file_kind(std::string_view bytes, const Path& path);

/// Also true for one that is cut off.
bool is_tflite(std::string_view bytes);

/// That of the default domain, without reading the graph. Null for a file that states none.
std::optional<int64_t> onnx_opset(std::string_view bytes);

/// If `path` is a folder in which another framework saved a model, throws an Error that says so.
void refuse_model_folder(const Path& path);

}  // namespace edgewise
