#pragma once

#include "base/files.h"
#include "tensor/preprocessing.h"
#include "tensor/tensor.h"

// Calibration folders as vendors' tools read them: a sample in each file, whatever its name.

namespace edgewise {

enum class RawType { uint8, int8, int16, int32, float32 };
constexpr auto names(RawType) { return std::array{"uint8", "int8", "int16", "int32", "float32"}; }

/// How pixels of 0..255 become the input's values.
struct RawPixels {
  Layout layout = Layout::nchw;
  bool reversed = false;  ///< The channels are in the other order than the preprocessing's.
  Preprocessing preprocessing;
  bool is_unreadable = false;  ///< They are in a colour space that Edgewise does not convert from.
};

struct RawFormat {
  RawType type = RawType::uint8;    ///< Little-endian. A .npy file states its own.
  std::optional<RawPixels> pixels;  ///< Null if the files hold the input as it is.
};

struct RawFolder {
  Path path;
  RawFormat format;
};

struct RawFile {
  Path path;
  bool whole = true;  ///< Not just one of the input's views or batch items.
};

/// Whether `path` is a folder with files, none of which is named as an image or an array.
bool holds_raw_files(const Path& path);

/// In order of name. Empty if the folder holds images, or arrays that are the input as it is.
/// Throws an Error if no file has the input's size.
std::vector<RawFile> raw_files(const RawFolder& folder, const Port& port, Reporter& reporter);

/// That of a raw file which holds the input as it is. Throws an Error if there is none.
RawType raw_type_for(DType dtype, const Port& port);
/// Whether the file holds the whole input, or one item. Throws an Error if neither.
bool is_whole_input(const Path& path, RawType type, const Port& port);

/// The file's values as they are stored, on one axis.
Tensor read_raw(const Path& path, RawType type, const Port& port);

/// The port as arrays of such pixels have it.
Port as_pixels(Port port, const RawPixels& pixels);
/// The values for the input, on one axis, from one or more items' pixels.
Tensor from_pixels(const Tensor& stored, const RawPixels& pixels, const Port& port);

}  // namespace edgewise
