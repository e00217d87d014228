#include "base/checksum.h"

#include <array>

namespace edgewise {
namespace {

constexpr size_t slices = 8;

// tables[k][b] is the remainder of byte b followed by k zero bytes.
constexpr auto tables = [] {
  std::array<std::array<uint32_t, 256>, slices> result{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : result) {
      for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320U;
      table[byte] = remainder;
    }
  }
  return result;
}();

}  // namespace

uint32_t crc32(std::string_view bytes, uint32_t before) {
  uint32_t crc = ~before;
  for (; bytes.size() >= slices; bytes.remove_prefix(slices)) {
    uint64_t carried = crc;
    crc = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < slices; ++i, carried >>= 8) {
      crc ^= tables[slices - 1 - i][(static_cast<uint8_t>(bytes[i]) ^ carried) & 0xff];
    }
  }
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ tables[0][(crc ^ byte) & 0xff];
  return ~crc;
}

}  // namespace edgewise
