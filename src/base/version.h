#pragma once

#include <string_view>

namespace edgewise {

/// "edgewise 1.2.3".
std::string_view program_version();

}  // namespace edgewise
