#pragma once

#include "tensor/tensor.h"

namespace edgewise {

/// One way in which a runtime may lay a tensor out.
struct Storage {
  Permutation order;  ///< Of the tensor's axes.
  Shape shape;        ///< In that order, and with any padding.
  bool is_padded = false;

  /// Of shape `own`, from float32 `stored` values.
  Tensor unpack(const Tensor& stored, const Shape& own) const;
  /// Whether all the padding has one value, as it has unless it is really data.
  bool has_blank_padding(const Tensor& stored, const Shape& own) const;
  /// "NHWC, padded to [1,20,20,96]".
  std::string text() const;
};

/// The ways in which a tensor of shape `own` gives the shape `found`, or if that has only one axis,
/// so many elements: with the channels first or last, and up to two axes aligned to powers of 2.
std::vector<Storage> storages_for(const Shape& own, const Shape& found);

/// How much neighbouring cells of a float32 NCHW map, or rows of a table, differ, over how much all
/// values do. It is about 1 for noise, and so for a map that is read in the wrong order.
double roughness(const Tensor& tensor);

}  // namespace edgewise
