#include "data/image_file.h"

#include "data/file_types.h"
#include "data/images/decoders.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

/// How a file begins, with `?` for any byte.
bool has_signature(std::string_view bytes, std::string_view signature) {
  return bytes.size() >= signature.size() &&
         std::equal(signature.begin(), signature.end(), bytes.begin(),
                    [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

using Decoder = Image (*)(std::string_view, Depth);

template <Image (*Decode)(std::string_view)>
Image of_8_bits(std::string_view bytes, Depth depth) {
  return depth == Depth::scaled ? Decode(bytes) : Image();
}

constexpr std::pair<std::string_view, Decoder> image_decoders[]{
    {"\xff\xd8", of_8_bits<images::decode_jpeg>},
    {"\x89PNG", images::decode_png},
    {"BM", of_8_bits<images::decode_bmp>},
    {"II*\0"sv, images::decode_tiff},
    {"MM\0*"sv, images::decode_tiff},
    {"II+\0"sv, images::decode_tiff},
    {"MM\0+"sv, images::decode_tiff},
    {"RIFF????WEBP", of_8_bits<images::decode_webp>},
    {"P1", images::decode_pnm},
    {"P2", images::decode_pnm},
    {"P3", images::decode_pnm},
    {"P4", images::decode_pnm},
    {"P5", images::decode_pnm},
    {"P6", images::decode_pnm},
};

/// The first that fits names the file.
constexpr std::pair<std::string_view, std::string_view> unread_images[]{
    {"GIF8", "a GIF image"},
    {"????ftypavi", "an AVIF image"},
    {"????ftyphe", "a HEIC image"},
    {"????ftypm?f1", "a HEIF image, such as HEIC or AVIF"},
    {"????ftypcrx", "a camera's raw file"},
    {"II*\0????CR\x02"sv, "a camera's raw file"},
    {"????ftyp", "an MP4 or QuickTime video"},
    {"RIFF????AVI", "an AVI video"},
    {"\x1a\x45\xdf\xa3", "a Matroska or WebM video"},
    {"\xff\x0a", "a JPEG XL image"},
    {"????JXL ", "a JPEG XL image"},
    {"\xff\x4f\xff\x51", "a JPEG 2000 image"},
    {"????jP  ", "a JPEG 2000 image"},
    {"\x76\x2f\x31\x01", "an OpenEXR image"},
    {"#?RADIANCE", "a Radiance HDR image"},
    {"P7\n", "a PAM image"},
    {"PF\n", "a PFM image"},
    {"Pf\n", "a PFM image"},
    {"8BPS", "a Photoshop file"},
    {"qoif", "a QOI image"},
    {"%PDF", "a PDF document"},
    {"<", "a web page, SVG or other XML"},
    {"version https://git-lfs", "a Git LFS pointer"},
};

}  // namespace

Image read_image(const Path& path, Depth depth) {
  const std::string bytes = read_file(path);
  try {
    for (const auto& [signature, kind] : unread_images) {
      if (has_signature(bytes, signature)) images::refuse(kind);
    }
    for (const auto& [signature, decode] : image_decoders) {
      if (has_signature(bytes, signature)) return decode(bytes, depth);
    }
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("the image `", path, "` is damaged: ", cause.what()),
                "copy or save it again");
  } catch (const Error& error) {
    throw error.in_file(path);
  }
  throw Error("wrong-file-kind"_code, cat("`", path, "` is not a ", image_formats, " image"),
              "give one of those, or a .npy array");
}

}  // namespace edgewise
