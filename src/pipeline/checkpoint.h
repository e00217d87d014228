#pragma once

#include "base/files.h"
#include "formats/source.h"

namespace edgewise {

bool is_ultralytics_checkpoint(std::string_view bytes);

/// As ONNX, made by the `ultralytics` of the user's Python. Loading a checkpoint runs the code in
/// it.
std::string exported_by_ultralytics(std::string_view bytes, const Path& path,
                                    const GivenInputs& given, Reporter& reporter);

}  // namespace edgewise
