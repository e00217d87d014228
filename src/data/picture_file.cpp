#include "data/picture_file.h"

#include <spng.h>
#include <turbojpeg.h>

#include <memory>

#include "data/blank_picture.h"
#include "data/bmp.h"
#include "data/exif.h"

namespace edgewise {
namespace {

using PngContext = std::unique_ptr<spng_ctx, void (*)(spng_ctx*)>;

/// Adobe's CMYK, the only kind in use, stores each ink inverted.
void cmyk_to_rgb(std::vector<uint8_t>& bytes) {
  const size_t pixels = bytes.size() / 4;
  for (size_t i = 0; i < pixels; ++i) {
    const int black = bytes[4 * i + 3];
    for (size_t c = 0; c < 3; ++c) {
      bytes[3 * i + c] = static_cast<uint8_t>((bytes[4 * i + c] * black + 127) / 255);
    }
  }
  bytes.resize(3 * pixels);
}

Picture decode_jpeg(std::string_view bytes) {
  const std::unique_ptr<void, int (*)(tjhandle)> jpeg(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status == 0) return;
    // Cameras leave stray bytes in sound files. Any other warning means that pixels are missing.
    const std::string cause = lowercase(tjGetErrorStr2(jpeg.get()));
    const bool harmless = cause.find("extraneous bytes") != std::string::npos ||
                          cause.find("invalid sos") != std::string::npos ||
                          cause.find("unknown jfif") != std::string::npos;
    require(tjGetErrorCode(jpeg.get()) == TJERR_WARNING && harmless, cause);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int space = 0;
  check(tjDecompressHeader3(jpeg.get(), data, bytes.size(), &width, &height, &subsampling, &space));
  const bool inks = space == TJCS_CMYK || space == TJCS_YCCK;
  Picture picture = blank_picture(width, height, inks ? 4 : 3);
  check(tjDecompress2(jpeg.get(), data, bytes.size(), picture.rgb.data(), width, 0, height,
                      inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS));
  if (inks) cmyk_to_rgb(picture.rgb);
  return upright(std::move(picture), exif_of_jpeg(bytes));
}

void check_png(int status) {
  if (status != 0) reject(lowercase(spng_strerror(status)));
}

Picture decode_png(std::string_view bytes) {
  const PngContext png(spng_ctx_new(0), spng_ctx_free);
  check_png(spng_set_png_buffer(png.get(), bytes.data(), bytes.size()));
  spng_ihdr header{};
  check_png(spng_get_ihdr(png.get(), &header));
  Picture picture = blank_picture(header.width, header.height, 3);
  check_png(spng_decode_image(png.get(), picture.rgb.data(), picture.rgb.size(), SPNG_FMT_RGB8, 0));
  spng_exif exif{};
  if (spng_get_exif(png.get(), &exif) != 0) return picture;
  return upright(std::move(picture), {exif.data, exif.length});
}

}  // namespace

Picture read_picture(const Path& path) {
  const std::string bytes = read_file(path);
  try {
    if (bytes.starts_with("\xff\xd8")) return decode_jpeg(bytes);
    if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
    if (bytes.starts_with("BM")) return decode_bmp(bytes);
  } catch (const Invalid& cause) {
    throw Error(code::file_damaged, cat("the picture `", path, "` is damaged: ", cause.what()),
                "copy or save it again");
  } catch (const Error& error) {
    throw error.in_file(path);
  }
  throw Error(code::wrong_file_kind, cat("`", path, "` is not a JPEG, PNG or BMP picture"),
              "give a JPEG, PNG or BMP picture, or a .npy array");
}

std::string to_jpeg(const Picture& picture) {
  constexpr int quality = 82;
  const std::unique_ptr<void, int (*)(tjhandle)> jpeg(tjInitCompress(), tjDestroy);
  const auto width = static_cast<int>(picture.width);
  const auto height = static_cast<int>(picture.height);
  unsigned long size = tjBufSize(width, height, TJSAMP_444);
  std::string bytes(size, '\0');
  auto* buffer = reinterpret_cast<unsigned char*>(bytes.data());
  if (tjCompress2(jpeg.get(), picture.rgb.data(), width, 0, height, TJPF_RGB, &buffer, &size,
                  TJSAMP_444, quality, TJFLAG_NOREALLOC) != 0) {
    reject(lowercase(tjGetErrorStr2(jpeg.get())));
  }
  bytes.resize(size);
  return bytes;
}

std::string to_png(const Picture& picture) {
  const PngContext png(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  check_png(spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check_png(spng_set_option(png.get(), SPNG_IMG_COMPRESSION_LEVEL, 1));
  spng_ihdr header{};
  header.width = static_cast<uint32_t>(picture.width);
  header.height = static_cast<uint32_t>(picture.height);
  header.bit_depth = 8;
  header.color_type = SPNG_COLOR_TYPE_TRUECOLOR;
  check_png(spng_set_ihdr(png.get(), &header));
  check_png(spng_encode_image(png.get(), picture.rgb.data(), picture.rgb.size(), SPNG_FMT_PNG,
                              SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::unique_ptr<void, void (*)(void*)> buffer(
      spng_get_png_buffer(png.get(), &size, &status), std::free);
  check_png(status);
  return {static_cast<const char*>(buffer.get()), size};
}

}  // namespace edgewise
