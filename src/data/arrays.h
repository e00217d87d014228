#pragma once

#include <map>

#include "base/files.h"
#include "tensor/recipe.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Without its axes of size 1.
Shape squeezed(const Shape& shape);

enum class Naming { optional, required };

/// Of a .npz file, the array called `name`, or the only one if its name is optional. Throws an
/// Error for a damaged file.
Tensor read_array(const Path& path, const std::string& name = {}, Naming naming = Naming::optional);

/// All of a .npz file's by their names, or a .npy file's by its stem.
std::map<std::string, Tensor> read_arrays(const Path& path);

/// The samples in a .npy file, as [count, elements of one].
struct Stack {
  Tensor values;
  bool of_items = false;  ///< Each is one view or batch item, not the whole input.
};

/// Throws an Error, with the likely cause, unless the array fits an input of this port and type.
Stack read_stack(const Path& path, const Port& port, std::optional<DType> dtype);
/// Whether the file's array has such a shape.
bool fits_port(const Path& path, const Port& port);

/// Whether the array's values span far more or far less than the recipe's, as when it has not been
/// normalized, or has been twice. Warns if so.
bool warn_of_range(const Tensor& array, const Path& path, const Port& port, Reporter& reporter);

}  // namespace edgewise
