#include <stb/stb_image.h>

#include <cstring>
#include <memory>

#include "base/integers.h"
#include "data/images/decoders.h"

namespace edgewise::images {
namespace {

/// What follows "BM", in all but OS/2's files.
struct BmpHeader {
  uint32_t file_size, reserved, pixels_at, size;
  int32_t width, height;
  uint16_t planes, bits;
  uint32_t compression;
};

/// With 4 bits, a run takes the halves of its bytes in turn.
char index_in(uint8_t value, int place, int bits) {
  if (bits == 8) return static_cast<char>(value);
  return static_cast<char>(place % 2 == 0 ? value >> 4 : value & 15);
}

/// Run lengths, which stb lacks, as plain rows of a byte for each pixel.
std::string without_runs(std::string_view bytes, BmpHeader header, ImageSize size) {
  size_t at = header.pixels_at;
  const auto next = [&]() -> uint8_t {
    require(at < bytes.size(), "it is cut off");
    return bytes[at++];
  };
  const int64_t pitch = round_up(size.width, 4);
  std::string rows(pitch * size.height, '\0');
  for (int64_t x = 0, y = 0; y < size.height;) {
    const int count = next();
    uint8_t value = next();
    if (count == 0 && value == 1) break;
    if (count == 0 && value < 3) {  // The row's end, or a jump.
      x = value == 0 ? 0 : x + next();
      y += value == 0 ? 1 : next();
      continue;
    }
    for (int i = 0, length = count > 0 ? count : value; i < length; ++i, ++x) {
      if (count == 0 && (header.bits == 8 || i % 2 == 0)) value = next();
      if (x < size.width) rows[y * pitch + x] = index_in(value, i, header.bits);
    }
    at += (at - header.pixels_at) % 2;
  }
  header.bits = 8;
  header.compression = 0;
  rows.insert(0, bytes.substr(0, header.pixels_at));
  std::memcpy(&rows[2], &header, sizeof header);
  return rows;
}

/// stb misreads the masks in some longer headers, and refuses a gap before the pixels.
std::string with_short_header(std::string_view bytes, BmpHeader header) {
  constexpr uint32_t bit_fields = 3;
  const uint32_t length = header.compression == bit_fields ? 66 : 54;
  std::string plain = cat(bytes.substr(0, length), bytes.substr(header.pixels_at));
  header.size = 40;
  header.pixels_at = length;
  std::memcpy(&plain[2], &header, sizeof header);
  return plain;
}

/// stb goes on with zeros at a file's end, so only its reads show that rows are missing.
struct BmpInput {
  std::string_view rest;
  bool ran_out = false;

  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<BmpInput*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int read(void* self, char* data, int count) {
    auto& input = *static_cast<BmpInput*>(self);
    input.ran_out |= input.rest.empty();
    count = static_cast<int>(input.rest.copy(data, count));
    skip(self, count);
    return count;
  }
  static int at_end(void* self) { return static_cast<BmpInput*>(self)->rest.empty() ? 1 : 0; }
};

}  // namespace

Image decode_bmp(std::string_view bytes) {
  BmpHeader header{};
  require(bytes.size() >= 2 + sizeof header, "it is cut off");
  std::memcpy(&header, &bytes[2], sizeof header);
  if (header.size == 12 || header.size == 64) refuse("an OS/2 bitmap");
  require(header.size >= 40 && header.pixels_at >= int64_t{14} + header.size,
          "its header is of no known kind");
  const ImageSize size = checked_size(header.width, std::abs(int64_t{header.height}));
  // A run of two bytes gives at most 255 pixels.
  require(header.pixels_at < bytes.size() && size.width * size.height <= 128 * std::ssize(bytes),
          "it is cut off");
  std::string plain;
  if (header.compression == 1 || header.compression == 2) {
    bytes = plain = without_runs(bytes, header, size);
  } else if (header.bits > 8) {
    bytes = plain = with_short_header(bytes, header);
  }

  BmpInput input{bytes};
  const stbi_io_callbacks callbacks{BmpInput::read, BmpInput::skip, BmpInput::at_end};
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> rgb(
      stbi_load_from_callbacks(&callbacks, &input, &width, &height, nullptr, 3), stbi_image_free);
  require(!input.ran_out, "it is cut off");
  if (!rgb) {
    const std::string_view cause = stbi_failure_reason();
    if (cause == "outofmem") throw std::bad_alloc();
    refuse(cat("a damaged or unusual BMP (", cause, ")"));
  }
  return {width, height, {rgb.get(), rgb.get() + int64_t{3} * width * height}};
}

}  // namespace edgewise::images
