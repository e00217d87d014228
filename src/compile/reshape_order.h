#pragma once

#include "tensor/shape.h"

namespace edgewise {

struct ReshapeOrders {
  Permutation before;
  Permutation after;
};

/// Orders for a reshape's input and output under which it moves nothing, with `before` as near to
/// `current` as can be. Splitting or merging axes then leaves the other axes where they are stored,
/// so a channel shuffle or a flattened grid stays channels-last.
ReshapeOrders reshape_orders(const Shape& from, const Permutation& current, const Shape& to);

}  // namespace edgewise
