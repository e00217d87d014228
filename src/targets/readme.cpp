#include "targets/manifest.h"

namespace edgewise {
namespace {

std::string role_of(const Piece& piece, const Chain& chain) {
  for (const Piece& other : chain.pieces) {
    const std::vector<std::string>& replaces = other.device_io.replaces;
    if (contains(replaces, piece.file)) {
      return cat("only beside the ONNX files, and not beside the compiled `", other.file, "`");
    }
  }
  if (piece.segment.device == Device::host) {
    return piece.runtime_file ? cat("on the host, as it is or as `", *piece.runtime_file, "`")
                              : "on the host";
  }
  return piece.segment.repeat == 1
             ? "on the NPU"
             : cat("on the NPU, once for each of ", piece.segment.repeat, " items");
}

}  // namespace

std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions) {
  std::string text =
      cat("# A model for ", target.name(), "\n\nThe segments run in this order:\n\n");
  for (const Piece& piece : chain.pieces) {
    text += cat("- `", piece.file, "` runs ", role_of(piece, chain), ".\n");
  }
  return cat(
      text,
      "\n`manifest.json` names the tensors that connect them, and states the preprocessing and "
      "the\ndecoder. Its `device_io` says what each compiled NPU segment takes and gives, which "
      "differs\nfrom that segment's file.\n\n"
      "Once it is compiled, copy this folder to the board. `edgewise-rt verify .` tests the chip, "
      "and\n"
      "`edgewise-rt run . /dev/video0` runs it. Both work without `calibration` and `held_out`,\n"
      "which hold your samples.\n\n",
      trim(instructions), "\n");
}

}  // namespace edgewise
