#include <tiffio.h>

#include <bit>
#include <memory>

#include "data/images/decoders.h"

namespace edgewise::images {
namespace {

/// A file in memory, with libtiff's faults as exceptions and nothing printed.
class Tiff {
 public:
  explicit Tiff(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) throw std::bad_alloc();
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), hear, &fault_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), hear_warning, this);
    handle_.reset(TIFFClientOpenExt(
        "", "r", this, read, read, seek, [](thandle_t) { return 0; }, size, map, nullptr,
        options.get()));
    check(handle_ != nullptr);
  }
  Tiff(const Tiff&) = delete;
  Tiff& operator=(const Tiff&) = delete;

  operator TIFF*() const { return handle_.get(); }

  void check(bool succeeded) const {
    std::string_view cause = fault_.data();
    if (cause.starts_with(": ")) cause.remove_prefix(2);  // After the file's name.
    require(succeeded && !lacks_pixels_, cause.empty() ? "it is corrupt" : lowercase(cause));
  }

  template <class Number = uint16_t>
  Number field(uint32_t tag) const {
    Number value = 0;
    TIFFGetFieldDefaulted(*this, tag, &value);
    return value;
  }

 private:
  using Message = std::array<char, 200>;

  static int hear(TIFF* /*tiff*/, void* fault, const char* /*module*/, const char* format,
                  va_list values) {
    Message& message = *static_cast<Message*>(fault);
    std::vsnprintf(message.data(), message.size(), format, values);
    return 1;
  }
  /// libjpeg only warns when its data run out.
  static int hear_warning(TIFF* /*tiff*/, void* self, const char* module, const char* format,
                          va_list values) {
    Message message{};
    hear(nullptr, &message, module, format, values);
    if (std::strstr(message.data(), "remature end") != nullptr) {
      static_cast<Tiff*>(self)->fault_ = message;
      static_cast<Tiff*>(self)->lacks_pixels_ = true;
    }
    return 1;
  }
  static toff_t size(thandle_t self) { return static_cast<Tiff*>(self)->bytes_.size(); }
  /// Without it, libtiff 4.5.0 takes some uncompressed tiles for damaged.
  static int map(thandle_t self, void** start, toff_t* length) {
    *start = const_cast<char*>(static_cast<Tiff*>(self)->bytes_.data());
    *length = size(self);
    return 1;
  }
  static tmsize_t read(thandle_t self, void* data, tmsize_t count) {
    auto& file = *static_cast<Tiff*>(self);
    if (file.at_ >= size(self)) return 0;
    const size_t copied = file.bytes_.copy(static_cast<char*>(data), count, file.at_);
    file.at_ += copied;
    return static_cast<tmsize_t>(copied);
  }
  static toff_t seek(thandle_t self, toff_t offset, int from) {
    toff_t& at = static_cast<Tiff*>(self)->at_;
    if (from != SEEK_CUR) at = from == SEEK_END ? size(self) : 0;
    return at += offset;
  }

  std::string_view bytes_;
  toff_t at_ = 0;
  Message fault_{};
  bool lacks_pixels_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> handle_{nullptr, TIFFClose};
};

/// Of a strip or a tile.
ImageSize block_size(const Tiff& tiff, ImageSize whole) {
  if (TIFFIsTiled(tiff) != 0) {
    return checked_size(tiff.field<uint32_t>(TIFFTAG_TILEWIDTH),
                        tiff.field<uint32_t>(TIFFTAG_TILELENGTH));
  }
  return checked_size(whole.width,
                      std::min<int64_t>(tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP), whole.height));
}

/// Values of 9 to 15 bits are packed, high bit first.
uint16_t deep_value(const uint8_t* row, int64_t index, int bits) {
  const uint8_t* at = row + index * bits / 8;
  if (bits == 16) return std::bit_cast<uint16_t>(std::array{at[0], at[1]});
  return ((at[0] << 16 | at[1] << 8 | at[2]) >> (24 - bits - index * bits % 8)) & ((1 << bits) - 1);
}

/// Cameras state their depth as MaxSampleValue. Others put the brightest value there.
std::optional<int> white_of(const Tiff& tiff, int bits) {
  if (bits < 16) return (1 << bits) - 1;
  const unsigned most = tiff.field(TIFFTAG_MAXSAMPLEVALUE);
  const bool is_depth = most >= UINT8_MAX && most < UINT16_MAX && std::has_single_bit(most + 1);
  return is_depth ? std::optional<int>(most) : std::nullopt;
}

/// Grey or RGB of 9 to 16 bits, of which libtiff's own conversion keeps only the high byte.
Image read_deep(const Tiff& tiff, ImageSize size, ImageSize block, int bits, Depth depth) {
  DeepImage deep{size, tiff.field(TIFFTAG_SAMPLESPERPIXEL)};
  const int planes = tiff.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? deep.channels : 1;
  const int together = deep.channels / planes;
  const int64_t pitch = (block.width * together * bits + 7) / 8;
  std::vector<uint8_t> bytes(pitch * block.height + 2);
  const auto read_block = TIFFIsTiled(tiff) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  uint32_t number = 0;
  for (int plane = 0; plane < planes; ++plane) {
    for (int64_t top = 0; top < size.height; top += block.height) {
      for (int64_t left = 0; left < size.width; left += block.width) {
        const int64_t rows = std::min(block.height, size.height - top);
        const int64_t count = std::min(block.width, size.width - left) * together;
        tiff.check(read_block(tiff, number++, bytes.data(), pitch * block.height) >= pitch * rows);
        for (int64_t y = 0; y < rows; ++y) {
          uint16_t* row = &deep.values[((top + y) * size.width + left) * deep.channels + plane];
          for (int64_t i = 0; i < count; ++i) {
            row[i * planes] = deep_value(&bytes[y * pitch], i, bits);
          }
        }
      }
    }
  }
  Image image = deep.narrowed(white_of(tiff, bits), depth);
  if (tiff.field(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE) {
    for (uint8_t& level : image.rgb) level = 255 - level;
  }
  return image;
}

/// Palettes, inks, YCbCr and all else of up to 8 bits, in the order in which it is stored.
Image read_converted(const Tiff& tiff, ImageSize size, bool has_alpha) {
  // Otherwise libtiff would multiply the colours by alpha.
  const uint16_t alpha = EXTRASAMPLE_ASSOCALPHA;
  if (has_alpha) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha);
  if (std::array<char, 1024> cause{}; TIFFRGBAImageOK(tiff, cause.data()) == 0) {
    refuse(cat("an unusual TIFF (", lowercase(cause.data()), ")"));
  }
  TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  std::vector<uint32_t> pixels(size.width * size.height);
  tiff.check(TIFFReadRGBAImageOriented(tiff, size.width, size.height, pixels.data(),
                                       ORIENTATION_TOPLEFT, 1) != 0);
  Image image = blank_image(size);
  for (uint8_t* at = image.rgb.data(); const uint32_t pixel : pixels) {
    for (const uint32_t level : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) *at++ = level;
  }
  return image;
}

}  // namespace

Image decode_tiff(std::string_view bytes, Depth depth) {
  const Tiff tiff(bytes);
  while ((tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) {
    if (TIFFReadDirectory(tiff) == 0) refuse("a camera's raw file, or a TIFF of previews alone");
  }
  const ImageSize size = checked_size(tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                                      tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH));
  const ImageSize block = block_size(tiff, size);
  const int bits = tiff.field(TIFFTAG_BITSPERSAMPLE);
  const int format = tiff.field(TIFFTAG_SAMPLEFORMAT);
  if (bits > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)) {
    throw Error("input-mismatch"_code,
                "it holds floats, or signed or 32-bit integers, and does not say which is white",
                "scale it to 8 or 16 bits as training did, or give the input as a .npy array");
  }
  const int kind = tiff.field(TIFFTAG_PHOTOMETRIC);
  const bool is_grey = kind == PHOTOMETRIC_MINISBLACK || kind == PHOTOMETRIC_MINISWHITE;
  int colours = is_grey || kind == PHOTOMETRIC_PALETTE ? 1 : 3;
  if (kind == PHOTOMETRIC_SEPARATED) colours = 4;
  const int bands = tiff.field(TIFFTAG_SAMPLESPERPIXEL);
  if (bands < colours || bands > colours + 1) {
    refuse(cat("a TIFF of ", counted(bands, "band"), " that are not marked as colours"));
  }
  const int orientation = tiff.field(TIFFTAG_ORIENTATION);
  const bool is_deep = bits > 8 && (is_grey || kind == PHOTOMETRIC_RGB);
  if (!is_deep && depth != Depth::scaled) return {};
  return upright(is_deep ? read_deep(tiff, size, block, bits, depth)
                         : read_converted(tiff, size, bands > colours),
                 orientation);
}

}  // namespace edgewise::images
