#include <spng.h>

#include <memory>

#include "data/images/decoders.h"

namespace edgewise::images {
namespace {

void check_png(int status) {
  if (status == SPNG_EMEM) throw std::bad_alloc();
  if (status != 0) reject(lowercase(spng_strerror(status)));
}

/// The standard has values fill the range whatever sBIT says, but cameras also store them unscaled.
std::optional<int> stated_white(spng_ctx* png, bool has_colour) {
  spng_sbit stated{};
  if (spng_get_sbit(png, &stated) != 0) return std::nullopt;
  const int bits = has_colour ? std::max({stated.red_bits, stated.green_bits, stated.blue_bits})
                              : stated.grayscale_bits;
  return bits < 16 ? std::optional((1 << bits) - 1) : std::nullopt;
}

Image indices_of(spng_ctx* png, ImageSize size, int bits) {
  const int64_t pitch = (size.width * bits + 7) / 8;
  std::vector<uint8_t> packed(pitch * size.height);
  check_png(spng_decode_image(png, packed.data(), packed.size(), SPNG_FMT_PNG, 0));
  Image image = blank_image(size);
  for (int64_t at = 0; at < size.width * size.height; ++at) {
    const int64_t bit = at % size.width * bits;
    const int byte = packed[at / size.width * pitch + bit / 8];
    std::fill_n(&image.rgb[3 * at], 3, byte >> (8 - bits - bit % 8) & ((1 << bits) - 1));
  }
  return image;
}

Image pixels_of(spng_ctx* png, Depth depth) {
  spng_ihdr header{};
  check_png(spng_get_ihdr(png, &header));
  const ImageSize size = checked_size(header.width, header.height);
  if (header.bit_depth < 16) {
    if (depth == Depth::indices && header.color_type == SPNG_COLOR_TYPE_INDEXED) {
      return indices_of(png, size, header.bit_depth);
    }
    if (depth != Depth::scaled) return {};
    Image image = blank_image(size);
    check_png(spng_decode_image(png, image.rgb.data(), image.rgb.size(), SPNG_FMT_RGB8, 0));
    return image;
  }
  const bool has_colour = (header.color_type & SPNG_COLOR_TYPE_TRUECOLOR) != 0;
  const bool has_alpha = (header.color_type & SPNG_COLOR_TYPE_GRAYSCALE_ALPHA) != 0;
  DeepImage deep{size, (has_colour ? 3 : 1) + (has_alpha ? 1 : 0)};
  check_png(spng_decode_image(png, deep.values.data(), 2 * deep.values.size(), SPNG_FMT_PNG, 0));
  return deep.narrowed(stated_white(png, has_colour), depth);
}

}  // namespace

Image decode_png(std::string_view bytes, Depth depth) {
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png(spng_ctx_new(0), spng_ctx_free);
  if (!png) throw std::bad_alloc();
  check_png(spng_set_png_buffer(png.get(), bytes.data(), bytes.size()));
  Image image = pixels_of(png.get(), depth);
  spng_exif exif{};
  if (spng_get_exif(png.get(), &exif) != 0) return image;
  return upright(std::move(image), orientation_in({exif.data, exif.length}));
}

}  // namespace edgewise::images
