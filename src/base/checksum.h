#pragma once

#include <cstdint>
#include <string_view>

namespace edgewise {

/// The CRC-32 of ZIP and PNG.
uint32_t crc32(std::string_view bytes);

}  // namespace edgewise
