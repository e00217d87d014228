#include "formats/file_kind.h"

#include "base/diagnostic.h"
#include "formats/archive/archive.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

struct Lookalike {
  size_t offset;
  std::string_view signature;
  std::string_view what;
  std::string_view help;
};

constexpr std::string_view give_a_model =
    "give an ONNX model, an .ewa archive or an .ewm compiled model";
constexpr std::string_view export_it = "export the model to ONNX and give that file";

constexpr std::array<Lookalike, 9> lookalikes{{
    {4, "TFL3", "a TFLite model, which this version cannot read", export_it},
    {0, "PK\3\4", "a ZIP file, perhaps a PyTorch or Keras checkpoint", export_it},
    {0, "\x89HDF", "an HDF5 file, perhaps a Keras model", export_it},
    {0, "\x80\x02", "a Python pickle, perhaps a PyTorch checkpoint", export_it},
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"},
    {0, "\xff\xd8\xff", "a JPEG picture", give_a_model},
    {0, "\x89PNG", "a PNG picture", give_a_model},
    {0, "\x93NUMPY", "a NumPy array", give_a_model},
    {0, "<", "a web page or XML", "download the model itself, not the page that links to it"},
}};

}  // namespace

FileKind model_file_kind(std::string_view bytes, const Path& path) {
  if (looks_like_compiled_model(bytes)) return FileKind::compiled;
  if (looks_like_archive(bytes)) return FileKind::archive;
  for (const auto& [offset, signature, what, help] : lookalikes) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(signature)) {
      throw Error(code::wrong_file_kind, cat("`", path, "` is ", what), std::string(help));
    }
  }
  // ONNX has no signature, but writers start with field 1, the small IR version.
  if (bytes.starts_with('\x08')) return FileKind::onnx;
  throw Error(code::wrong_file_kind, cat("`", path, "` is not a model"), std::string(give_a_model));
}

}  // namespace edgewise
