#pragma once

#include <cstdint>
#include <string>

namespace edgewise::tflite_format {

/// `CONV_2D` for 3. A code that is newer than this program gives `BUILTIN_` and the number.
std::string builtin_name(int32_t code);

}  // namespace edgewise::tflite_format
