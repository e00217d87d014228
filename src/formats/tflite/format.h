#pragma once

#include "formats/model_format.h"

namespace edgewise::tflite_format {

ModelFormat format();
Import import_tflite(SourceFiles& source, const Path& path, const GivenInputs& given,
                     Reporter& reporter);

}  // namespace edgewise::tflite_format
