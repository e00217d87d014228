// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <cstdio>
//
#include <jpeglib.h>
//
#include <jerror.h>

#include <csetjmp>
#include <memory>

#include "data/image_file.h"
#include "data/images/decoders.h"

namespace edgewise {
namespace images {
namespace {

/// One of libjpeg's two structs, with its faults as exceptions and nothing printed.
template <class Info>
class Jpeg {
 public:
  Info info{};
  bool lacks_end_marker = false;

  Jpeg() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = hear;
  }
  Jpeg(const Jpeg&) = delete;
  Jpeg& operator=(const Jpeg&) = delete;
  ~Jpeg() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&info)); }

  /// A fault jumps out of `calls`, so they may hold nothing that has a destructor.
  void guarded(FunctionRef<void()> calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): an exception cannot pass through C.
    if (setjmp(landing_) == 0) return calls();
    const int fault = errors_.msg_code;
    if (fault == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    require(!lacks_end_marker, "it is cut off");
    if (fault == JERR_SOF_UNSUPPORTED) refuse("a lossless or hierarchical JPEG");
    if (fault == JERR_BAD_PRECISION) refuse("a JPEG of more than 8 bits");
    std::array<char, JMSG_LENGTH_MAX> cause{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), cause.data());
    reject(lowercase(cause.data()));
  }

 private:
  [[noreturn]] static void fail(j_common_ptr common) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp)
    std::longjmp(static_cast<Jpeg*>(common->client_data)->landing_, 1);
  }

  static void hear(j_common_ptr common, int level) {
    if (level >= 0) return;
    switch (common->err->msg_code) {
      case JWRN_JPEG_EOF: static_cast<Jpeg*>(common->client_data)->lacks_end_marker = true; break;
      // Cameras leave these in sound files. Any other warning means that pixels are missing.
      case JWRN_ADOBE_XFORM:
      case JWRN_EXTRANEOUS_DATA:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL: break;
      default: fail(common);
    }
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf landing_{};
};

/// Thousands of tiny scans would each cost a pass over the whole image.
void limit_scans(j_common_ptr common) {
  constexpr int most = 500;
  if (reinterpret_cast<j_decompress_ptr>(common)->input_scan_number <= most) return;
  ERREXIT(common, JERR_BAD_SCAN_SCRIPT);
}

/// libjpeg warns of a file that ends within a Huffman-coded scan, but not between two scans.
bool has_all_scans(const jpeg_decompress_struct& info) {
  for (int c = 0; c < info.num_components; ++c) {
    if (info.comp_info[c].quant_table == nullptr) return false;
    if (info.progressive_mode != 0 &&
        std::count(info.coef_bits[c], info.coef_bits[c] + DCTSIZE2, 0) < DCTSIZE2) {
      return false;
    }
  }
  return info.arith_code == 0;
}

int orientation_of(const jpeg_decompress_struct& info) {
  for (const auto* marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view content(reinterpret_cast<char*>(marker->data), marker->data_length);
    if (content.starts_with("Exif")) return orientation_in(content);
  }
  return 1;
}

/// Adobe's CMYK, the only kind in use, stores each ink inverted.
void inks_to_rgb(std::span<const uint8_t> inks, uint8_t* rgb) {
  for (size_t at = 0; at < inks.size(); at += 4) {
    for (size_t c = 0; c < 3; ++c) {
      *rgb++ = static_cast<uint8_t>((inks[at + c] * inks[at + 3] + 127) / 255);
    }
  }
}

}  // namespace

Image decode_jpeg(std::string_view bytes) {
  Jpeg<jpeg_decompress_struct> jpeg;
  jpeg_decompress_struct& info = jpeg.info;
  jpeg.guarded([&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&info, TRUE);
  });
  Image image = blank_image(checked_size(info.image_width, info.image_height));
  std::vector<uint8_t> inks(info.out_color_space == JCS_CMYK ? 4 * image.width : 0);
  if (inks.empty()) info.out_color_space = JCS_RGB;
  jpeg_progress_mgr progress{};
  progress.progress_monitor = limit_scans;
  info.progress = &progress;
  jpeg.guarded([&] {
    jpeg_start_decompress(&info);
    for (int64_t y = 0; y < image.height; ++y) {
      uint8_t* rgb = &image.rgb[3 * y * image.width];
      uint8_t* row = inks.empty() ? rgb : inks.data();
      jpeg_read_scanlines(&info, &row, 1);
      inks_to_rgb(inks, rgb);
    }
  });
  require(!jpeg.lacks_end_marker || has_all_scans(info), "it is cut off");
  return upright(std::move(image), orientation_of(info));
}

}  // namespace images

std::string to_jpeg(const Image& image) {
  constexpr int quality = 82;
  images::Jpeg<jpeg_compress_struct> jpeg;
  jpeg_compress_struct& info = jpeg.info;
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg.guarded([&] {
    jpeg_create_compress(&info);
    jpeg_mem_dest(&info, &bytes, &size);
    info.image_width = image.width;
    info.image_height = image.height;
    info.input_components = 3;
    info.in_color_space = JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, quality, TRUE);
    info.comp_info[0].h_samp_factor = info.comp_info[0].v_samp_factor = 1;  // For thin lines.
    jpeg_start_compress(&info, TRUE);
    for (int64_t y = 0; y < image.height; ++y) {
      auto* row = const_cast<uint8_t*>(&image.rgb[3 * y * image.width]);
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace edgewise
