#pragma once

#include <string_view>

namespace edgewise {

/// "edgewise 1.2.3".
std::string_view program_version();
/// Its number alone, which a zero byte follows.
std::string_view version_number();

}  // namespace edgewise
