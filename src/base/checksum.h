#pragma once

#include <cstdint>
#include <string_view>

namespace edgewise {

/// The CRC-32 of ZIP and PNG. `before` is that of any bytes that come before these.
uint32_t crc32(std::string_view bytes, uint32_t before = 0);

}  // namespace edgewise
