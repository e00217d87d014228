#pragma once

#include <map>

#include "formats/file_bytes.h"
#include "tensor/npy.h"
#include "tensor/preprocessing.h"

namespace edgewise {

/// Without its axes of size 1.
Shape squeezed(const Shape& shape);

enum class Naming { optional, required };

/// An array that stays in its file until a part is asked for. It throws an Error if that is
/// damaged.
class ArrayFile {
 public:
  /// Of a .npz file, the array called `name`, or the only one if its name is optional.
  explicit ArrayFile(const Path& path, const std::string& name = {},
                     Naming naming = Naming::optional);
  /// All of a .npz file's by their names, or a .npy file's by its stem.
  static std::map<std::string, ArrayFile> all_in(const Path& path);

  const Path& path() const { return path_; }
  const Shape& shape() const { return header_.shape; }
  DType dtype() const { return header_.dtype(); }
  /// For integers, as NumPy names the type that `dtype` may have widened.
  std::string stored_type() const {
    return cat(header_.kind == 'u'   ? "uint"
               : header_.kind == 'i' ? "int"
                                     : "",
               8 * header_.item_size);
  }
  int64_t elements() const { return bytes_.size() / header_.item_size; }
  /// Those of its elements, in row-major order.
  const FileBytes& bytes() const { return bytes_; }

  Tensor read() const { return read(0, shape()); }
  /// Part `index` of those that have this shape.
  Tensor read(int64_t index, const Shape& part) const;

 private:
  ArrayFile(Path path, const FileBytes& file);

  Path path_;
  NpyHeader header_;
  FileBytes bytes_;
};

Tensor read_array(const Path& path, const std::string& name = {});
std::map<std::string, Tensor> read_arrays(const Path& path);

/// Whether the array is one or more of the port's samples or items.
bool fits_port(const ArrayFile& array, const Port& port);

/// The shape of one of those: the port's own, or its item's. Throws an Error, with the likely
/// cause, unless the array fits an input of this port and type.
Shape stacked_shape(const ArrayFile& array, const Port& port, std::optional<DType> dtype);

}  // namespace edgewise
