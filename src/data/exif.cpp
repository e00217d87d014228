#include "data/exif.h"

#include "kernels/strided.h"

namespace edgewise {
namespace {

/// 0 beyond the end, so that a damaged header reads as having no tag.
size_t number_at(std::string_view bytes, size_t offset, size_t size, bool big_endian) {
  size_t value = 0;
  for (size_t i = 0; i < size && offset + size <= bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  }
  return value;
}

int orientation_in_tiff(std::string_view tiff) {
  constexpr size_t orientation_tag = 0x112;
  constexpr size_t entry_size = 12;
  const auto number = [&](size_t offset, size_t size) {
    return number_at(tiff, offset, size, tiff.starts_with("MM"));
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * entry_size;
    const size_t value = number(entry + 8, 2);
    if (number(entry, 2) == orientation_tag && value >= 1 && value <= 8) {
      return static_cast<int>(value);
    }
  }
  return 1;
}

}  // namespace

std::string_view exif_of_jpeg(std::string_view jpeg) {
  constexpr size_t exif_marker = 0xffe1;
  constexpr size_t start_of_scan = 0xffda;
  constexpr std::string_view signature("Exif\0\0", 6);
  for (size_t at = 2; at + 4 <= jpeg.size();) {
    const size_t marker = number_at(jpeg, at, 2, true);
    const size_t length = number_at(jpeg, at + 2, 2, true);
    if (marker >> 8 != 0xff || marker == start_of_scan || length < 2) break;
    const std::string_view content = jpeg.substr(at + 4, length - 2);
    if (marker == exif_marker && content.starts_with(signature)) {
      return content.substr(signature.size());
    }
    at += 2 + length;
  }
  return {};
}

Picture upright(Picture stored, std::string_view exif) {
  const int orientation = orientation_in_tiff(exif);
  if (orientation == 1) return stored;
  const bool transposed = orientation >= 5;
  const bool columns_reversed = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool rows_reversed =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const int64_t row = 3 * stored.width;
  const int64_t first =
      (rows_reversed ? (stored.height - 1) * row : 0) + (columns_reversed ? row - 3 : 0);
  const Permutation order = transposed ? Permutation{1, 0, 2} : Permutation{0, 1, 2};
  const Shape shape = permute({stored.height, stored.width, 3}, order);
  const Strides strides =
      permute({rows_reversed ? -row : row, columns_reversed ? -3 : 3, 1}, order);

  Picture result{shape[1], shape[0], std::vector<uint8_t>(stored.rgb.size())};
  kernels::copy_strided(shape, 1, reinterpret_cast<const std::byte*>(&stored.rgb[first]), strides,
                        reinterpret_cast<std::byte*>(result.rgb.data()), dense_strides(shape));
  return result;
}

}  // namespace edgewise
