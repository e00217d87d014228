#include <png.h>

#include <array>
#include <bit>
#include <csetjmp>

#include "data/images/decoders.h"

namespace edgewise::images {
namespace {

/// libpng's reader, with its faults as exceptions and nothing printed.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes) : rest_(bytes) {
    if (info_ == nullptr) throw std::bad_alloc();
    guarded([&] {
      png_set_read_fn(png_, this, read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours has a remedy.
      // Texts and colour profiles would be inflated for nothing.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                  reinterpret_cast<png_const_bytep>("sBIT\0eXIf"), 2);
      png_read_info(png_, info_);
    });
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Image pixels(Depth depth) {
    const ImageSize size =
        checked_size(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    if (png_get_bit_depth(png_, info_) == 16) {
      DeepImage deep{size, png_get_channels(png_, info_)};
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      read_rows(deep.values.data(), size, int64_t{2} * deep.channels);
      return deep.narrowed(stated_white(), depth);
    }
    if (depth == Depth::indices && png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) {
      return indices(size);
    }
    if (depth != Depth::scaled) return {};
    Image image = blank_image(size);
    png_set_expand(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    read_rows(image.rgb.data(), size, 3);
    return image;
  }

  /// EXIF data may also follow the pixels, and damage there leaves those whole.
  int orientation() {
    succeeds([&] { png_read_end(png_, info_); });
    png_uint_32 length = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &length, &exif) == 0) return 1;
    return orientation_in({reinterpret_cast<const char*>(exif), length});
  }

 private:
  struct Handles {
    png_structp png;
    png_infop info = png_create_info_struct(png);
    ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }
  };

  /// A fault jumps out of `calls`, so they may hold nothing that has a destructor.
  bool succeeds(FunctionRef<void()> calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): an exception cannot pass through C.
    if (setjmp(png_jmpbuf(png_)) != 0) return false;
    calls();
    return true;
  }
  void guarded(FunctionRef<void()> calls) {
    if (!succeeds(calls)) reject(cause_.data());
  }

  static void fail(png_structp png, const char* cause) {
    auto& kept = static_cast<PngReader*>(png_get_error_ptr(png))->cause_;
    kept[std::string_view(cause).copy(kept.data(), kept.size() - 1)] = 0;
    png_longjmp(png, 1);
  }
  static void read(png_structp png, png_bytep data, size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it is cut off");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(data), count));
  }

  void read_rows(void* pixels, ImageSize size, int64_t pixel_bytes) {
    guarded([&] {
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      for (int64_t row = 0; row < passes * size.height; ++row) {
        const int64_t first = row % size.height * size.width * pixel_bytes;
        png_read_row(png_, static_cast<png_bytep>(pixels) + first, nullptr);
      }
    });
  }

  Image indices(ImageSize size) {
    std::vector<uint8_t> values(size.width * size.height);
    png_set_packing(png_);
    read_rows(values.data(), size, 1);
    Image image = blank_image(size);
    for (size_t at = 0; at < values.size(); ++at) std::fill_n(&image.rgb[3 * at], 3, values[at]);
    return image;
  }

  /// The standard has values fill the range whatever sBIT says, but cameras also store them
  /// unscaled.
  std::optional<int> stated_white() const {
    png_color_8p stated = nullptr;
    if (png_get_sBIT(png_, info_, &stated) == 0) return std::nullopt;
    const bool has_colour = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0;
    const int bits =
        has_colour ? std::max({stated->red, stated->green, stated->blue}) : stated->gray;
    return bits < 16 ? std::optional((1 << bits) - 1) : std::nullopt;
  }

  std::string_view rest_;
  std::array<char, 200> cause_{};
  Handles handles_{
      png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {})};
  png_structp png_ = handles_.png;
  png_infop info_ = handles_.info;
};

}  // namespace

Image decode_png(std::string_view bytes, Depth depth) {
  PngReader reader(bytes);
  Image image = reader.pixels(depth);
  if (image.rgb.empty()) return image;
  return upright(std::move(image), reader.orientation());
}

}  // namespace edgewise::images
