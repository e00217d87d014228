#pragma once

#include <map>

#include "base/files.h"
#include "tensor/tensor.h"

namespace edgewise {

enum class DumpType { float32, float16, int8, uint8, int16, uint16, int32 };
constexpr auto names(DumpType) {
  return std::array{"float32", "float16", "int8", "uint8", "int16", "uint16", "int32"};
}

/// A stored q stands for `(q - zero_point) * scale`.
struct DumpScale {
  std::vector<float> scales;  ///< One, or one for each channel.
  float zero_point = 0;
};

/// A tensor that another runtime has saved.
struct Dump {
  std::string name;  ///< The one given, that in a .npz file, or the file's stem.
  Path path;
  std::optional<Tensor> array;  ///< Null for a raw file, which has only `bytes`.
  std::string bytes = {};
  std::optional<DumpScale> scale = {};

  /// For messages.
  std::string label() const;
  /// Whether it is named so, as far as a file can be.
  bool is_named(std::string_view tensor) const;
  /// Its elements as float32, on one axis. Null if a raw file's size does not divide.
  std::optional<Tensor> numbers(DumpType type) const;
};

/// How dumps are stored, as far as the user says.
struct DumpFlags {
  std::vector<std::string> scales;  ///< Each `[NAME=]SCALE[,ZERO]`, where SCALE may be a .npy file.
  std::optional<DumpType> type;
  std::optional<Layout> layout;
};

struct Dumps {
  /// Each is `[NAME=]PATH`: a .npy, .npz or raw file, or a folder of them. Throws an Error.
  Dumps(std::span<const std::string> paths, const DumpFlags& flags);

  /// Of arrays that are at hand.
  explicit Dumps(std::span<const Tensor> arrays) {
    for (const Tensor& array : arrays) all.push_back({{}, {}, array});
  }

  std::vector<Dump> all;
  std::map<std::string, DumpScale> scales_by_tensor;  ///< Those whose names are no dump's.
  std::optional<DumpType> type;
  std::optional<Layout> layout;
};

}  // namespace edgewise
