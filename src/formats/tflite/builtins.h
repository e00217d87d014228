#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgewise::tflite_format {

/// `CONV_2D` for 3. A code that is newer than this program gives `BUILTIN_` and the number.
std::string builtin_name(int32_t code);

/// Throws Invalid for a name that is no builtin's.
int32_t builtin_code(std::string_view name);

}  // namespace edgewise::tflite_format
