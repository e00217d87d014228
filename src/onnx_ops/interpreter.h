#pragma once

#include "ir/epilogue.h"

namespace edgewise {

/// The model's outputs, in the shapes that this data gives them. Throws an Error that names the
/// node. Unlike the runtime proper, it allocates.
std::vector<Tensor> interpret(const Epilogue& epilogue, std::span<const ConstView> inputs);

}  // namespace edgewise
