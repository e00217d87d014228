// Netpbm's own library keeps global state and has GPL parts, and stb ignores the maximum value.

#include <charconv>

#include "data/images/decoders.h"

namespace edgewise::images {
namespace {

/// Takes a number of at most `digits` off the text, after any blanks and comments.
int64_t take_number(std::string_view& text, size_t digits = std::string_view::npos) {
  const auto skip_to = [&](size_t at) { text.remove_prefix(std::min(at, text.size())); };
  while (skip_to(text.find_first_not_of(" \t\r\n\v\f")), text.starts_with('#')) {
    skip_to(text.find_first_of("\r\n"));
  }
  require(!text.empty(), "it is cut off");
  uint32_t number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + std::min(digits, text.size()), number);
  require(error == std::errc{}, "a number is malformed");
  skip_to(end - text.data());
  return number;
}

}  // namespace

Image decode_pnm(std::string_view bytes, Depth depth) {
  // P1 to P3 are bits, grey and colour as text, and P4 to P6 the same as bytes.
  const bool is_text = bytes[1] <= '3';
  const bool is_bitmap = bytes[1] == '1' || bytes[1] == '4';
  const int channels = bytes[1] == '3' || bytes[1] == '6' ? 3 : 1;
  bytes.remove_prefix(2);
  const int64_t width = take_number(bytes);
  const ImageSize size = checked_size(width, take_number(bytes));
  const int64_t white = is_bitmap ? 1 : take_number(bytes);
  require(white > 0 && white <= UINT16_MAX, "its maximum value is ", white);
  if (white <= UINT8_MAX && depth != Depth::scaled) return {};

  const int64_t row = width * channels;
  const int64_t value_size = white > UINT8_MAX && !is_text ? 2 : 1;
  const int64_t pitch = is_bitmap && !is_text ? (row + 7) / 8 : row * value_size;
  require(std::ssize(bytes) > pitch * size.height, "it is cut off");
  // One blank ends the header, but Windows may have made two of it.
  const bool has_two = bytes.starts_with("\r\n") && std::ssize(bytes) > pitch * size.height + 1;
  const auto* raster = reinterpret_cast<const uint8_t*>(bytes.data()) + (has_two ? 2 : 1);
  const auto value_at = [&](const uint8_t* line, int64_t x) -> int64_t {
    if (is_text) return is_bitmap ? take_number(bytes, 1) : take_number(bytes);
    if (is_bitmap) return (line[x / 8] >> (7 - x % 8)) & 1;
    return value_size == 1 ? line[x] : line[2 * x] << 8 | line[2 * x + 1];
  };
  DeepImage deep{size, channels};
  for (int64_t y = 0; y < size.height; ++y) {
    for (int64_t x = 0; x < row; ++x) {
      const int64_t value = value_at(raster + y * pitch, x);
      require(value <= white, "a value is above the maximum of ", white);
      deep.values[y * row + x] = static_cast<uint16_t>(is_bitmap ? 1 - value : value);
    }
  }
  return deep.narrowed(white < UINT16_MAX ? std::optional<int>(white) : std::nullopt, depth);
}

}  // namespace edgewise::images
