#include "data/picture_file.h"

#include "data/file_types.h"
#include "data/pictures/decoders.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

/// How a file begins, with `?` for any byte.
bool has_signature(std::string_view bytes, std::string_view signature) {
  return bytes.size() >= signature.size() &&
         std::equal(signature.begin(), signature.end(), bytes.begin(),
                    [](char wanted, char found) { return wanted == '?' || wanted == found; });
}

using Decoder = Picture (*)(std::string_view);

constexpr std::pair<std::string_view, Decoder> picture_decoders[]{
    {"\xff\xd8", pictures::decode_jpeg}, {"\x89PNG", pictures::decode_png},
    {"BM", pictures::decode_bmp},        {"II*\0"sv, pictures::decode_tiff},
    {"MM\0*"sv, pictures::decode_tiff},  {"II+\0"sv, pictures::decode_tiff},
    {"MM\0+"sv, pictures::decode_tiff},  {"RIFF????WEBP", pictures::decode_webp},
    {"P1", pictures::decode_pnm},        {"P2", pictures::decode_pnm},
    {"P3", pictures::decode_pnm},        {"P4", pictures::decode_pnm},
    {"P5", pictures::decode_pnm},        {"P6", pictures::decode_pnm},
};

/// The first that fits names the file.
constexpr std::pair<std::string_view, std::string_view> unread_pictures[]{
    {"GIF8", "a GIF picture"},
    {"????ftypavi", "an AVIF picture"},
    {"????ftyphe", "a HEIC picture"},
    {"????ftypm?f1", "a HEIF picture, such as HEIC or AVIF"},
    {"????ftypcrx", "a camera's raw file"},
    {"II*\0????CR\x02"sv, "a camera's raw file"},
    {"????ftyp", "an MP4 or QuickTime video"},
    {"RIFF????AVI", "an AVI video"},
    {"\x1a\x45\xdf\xa3", "a Matroska or WebM video"},
    {"\xff\x0a", "a JPEG XL picture"},
    {"????JXL ", "a JPEG XL picture"},
    {"\xff\x4f\xff\x51", "a JPEG 2000 picture"},
    {"????jP  ", "a JPEG 2000 picture"},
    {"\x76\x2f\x31\x01", "an OpenEXR picture"},
    {"#?RADIANCE", "a Radiance HDR picture"},
    {"P7\n", "a PAM picture"},
    {"PF\n", "a PFM picture"},
    {"Pf\n", "a PFM picture"},
    {"8BPS", "a Photoshop file"},
    {"qoif", "a QOI picture"},
    {"%PDF", "a PDF document"},
    {"<", "a web page, SVG or other XML"},
    {"version https://git-lfs", "a Git LFS pointer"},
};

}  // namespace

Picture read_picture(const Path& path) {
  const std::string bytes = read_file(path);
  try {
    for (const auto& [signature, kind] : unread_pictures) {
      if (has_signature(bytes, signature)) pictures::refuse(kind);
    }
    for (const auto& [signature, decode] : picture_decoders) {
      if (has_signature(bytes, signature)) return decode(bytes);
    }
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("the picture `", path, "` is damaged: ", cause.what()),
                "copy or save it again");
  } catch (const Error& error) {
    throw error.in_file(path);
  }
  throw Error("wrong-file-kind"_code, cat("`", path, "` is not a ", picture_formats, " picture"),
              "give one of those, or a .npy array");
}

}  // namespace edgewise
