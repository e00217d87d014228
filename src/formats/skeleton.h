#pragma once

#include "base/document.h"
#include "base/function_ref.h"
#include "formats/onnx/file.h"

namespace edgewise {

/// The nodes and tensors of an ONNX or TFLite file, whether or not it can be imported. Of its
/// constants only short lists of integers, such as shapes and axes, keep their values. Throws
/// Invalid if the file is damaged.
Document skeleton_of(std::string_view model, onnx_format::ExternalReader external);

}  // namespace edgewise
