#pragma once

#include <optional>
#include <string_view>

#include "base/files.h"

namespace edgewise {

/// A kind of file that people take for a model that Edgewise reads.
struct ForeignKind {
  std::string_view what;
  std::string_view help;  ///< How to get ONNX or TFLite from it.
};

inline constexpr std::string_view give_a_model =
    "give an ONNX, TFLite or Caffe model, an .ewa archive or an .ewm compiled model";

inline constexpr ForeignKind saved_model{
    "a TensorFlow SavedModel",
    "make TFLite with `tf.lite.TFLiteConverter.from_saved_model(FOLDER).convert()`, or ONNX with "
    "`python -m tf2onnx.convert --saved-model FOLDER --output model.onnx`; FOLDER is the one that "
    "holds saved_model.pb"};

/// Tells by content. Rule out ONNX first: it has no signature, and may begin like anything.
std::optional<ForeignKind> foreign_kind(std::string_view bytes);

[[noreturn]] void refuse(const Path& path, const ForeignKind& kind);

/// Throws an Error if a node of this type holds what a chip's compiler has made.
void refuse_compiled(const Path& path, std::string_view op_type);

/// The start of a text, without its comments and blanks.
std::string without_comments(std::string_view bytes);

}  // namespace edgewise
