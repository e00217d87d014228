#include <libexif/exif-data.h>

#include <memory>

#include "data/images/decoders.h"
#include "kernels/strided.h"

namespace edgewise::images {

int orientation_in(std::string_view exif) {
  // libexif wants JPEG's signature, which PNG and WebP mostly leave out.
  constexpr std::string_view signature("Exif\0\0", 6);
  const std::string block = cat(exif.starts_with(signature) ? "" : signature, exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* tag = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (tag == nullptr || tag->format != EXIF_FORMAT_SHORT || tag->size < 2) return 1;
  return exif_get_short(tag->data, exif_data_get_byte_order(data.get()));
}

Image upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8 || stored.rgb.empty()) return stored;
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

  Image result{shape[1], shape[0], std::vector<uint8_t>(stored.rgb.size())};
  kernels::copy_strided(shape, 1, reinterpret_cast<const std::byte*>(&stored.rgb[first]), strides,
                        reinterpret_cast<std::byte*>(result.rgb.data()), dense_strides(shape));
  return result;
}

}  // namespace edgewise::images
