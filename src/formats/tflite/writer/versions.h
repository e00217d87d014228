#pragma once

#include "formats/tflite/writer/draft.h"

namespace edgewise::tflite_format {

/// The oldest version of the node's operator that has all that the node uses. A runtime that is
/// older than that refuses the file, where it might otherwise compute something else.
int32_t operator_version(const Draft& draft, const DraftNode& node);

}  // namespace edgewise::tflite_format
