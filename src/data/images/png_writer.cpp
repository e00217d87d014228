// The PNG libraries compress with zlib, which takes many times as long as the rest of a run.

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <memory>

#include "data/image_file.h"

namespace edgewise {
namespace {

std::string big_endian(uint32_t number) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

void add_chunk(std::string& file, std::string_view type, std::string_view content) {
  const size_t start = file.append(big_endian(content.size())).size();
  file.append(type).append(content);
  file += big_endian(
      crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(&file[start]), file.size() - start));
}

/// PNG's filter "up". Compilers vectorize blocks of a known size without being asked.
void subtract_rows(const uint8_t* __restrict row, const uint8_t* __restrict above, size_t size,
                   uint8_t* __restrict difference) {
  constexpr size_t block = 32;
  size_t at = 0;
  for (; at + block <= size; at += block) {
    for (size_t i = 0; i < block; ++i) difference[at + i] = row[at + i] - above[at + i];
  }
  for (; at < size; ++at) difference[at] = row[at] - above[at];
}

enum class ColourType : char { grey = 0, rgb = 2, indexed = 3 };

std::string png_of(const uint8_t* pixels, ImageSize image, ColourType type,
                   std::string_view palette) {
  constexpr uint8_t filter_up = 2;
  const size_t pitch = (type == ColourType::rgb ? 3 : 1) * image.width;
  std::string file = "\x89PNG\r\n\x1a\n";
  file.reserve(pitch * image.height / 2);
  add_chunk(file, "IHDR",
            cat(big_endian(image.width), big_endian(image.height),
                std::string{8, static_cast<char>(type), 0, 0, 0}));
  if (!palette.empty()) add_chunk(file, "PLTE", palette);

  const auto stream = std::make_unique<isal_zstream>();
  std::vector<uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
  isal_deflate_init(stream.get());
  stream->gzip_flag = IGZIP_ZLIB;
  stream->level = 1;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();

  const std::vector<uint8_t> black(pitch);
  std::vector<uint8_t> line(1 + pitch, filter_up);
  std::string packed(size_t{1} << 18, '\0');
  for (int64_t y = 0; y < image.height; ++y) {
    const uint8_t* row = pixels + y * pitch;
    subtract_rows(row, y == 0 ? black.data() : row - pitch, pitch, &line[1]);
    stream->next_in = line.data();
    stream->avail_in = line.size();
    const bool is_last = y + 1 == image.height;
    stream->end_of_stream = is_last ? 1 : 0;
    while (is_last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0) {
      stream->next_out = reinterpret_cast<uint8_t*>(packed.data());
      stream->avail_out = packed.size();
      require(isal_deflate(stream.get()) == COMP_OK, "the image cannot be compressed");
      const size_t size = packed.size() - stream->avail_out;
      if (size > 0) add_chunk(file, "IDAT", {packed.data(), size});
    }
  }
  add_chunk(file, "IEND", "");
  return file;
}

}  // namespace

std::string to_png(const Image& image) {
  return png_of(image.rgb.data(), image.size(), ColourType::rgb, {});
}

std::string to_png(const Tensor& levels, std::string_view palette) {
  return png_of(levels.view().as<uint8_t>(), {levels.shape()[1], levels.shape()[0]},
                palette.empty() ? ColourType::grey : ColourType::indexed, palette);
}

}  // namespace edgewise
