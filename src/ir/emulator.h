#pragma once

#include "base/function_ref.h"
#include "ir/graph.h"

// The plain evaluation of a graph, float or quantized, one node at a time. It is slow and obvious
// on purpose: the runtime is tested against it, bit for bit.

namespace edgewise {

/// Sees each value as soon as it is known.
using Observer = FunctionRef<void(ValueId, ConstView)>;

/// `tensor` stored as `storage` is: quantized, dequantized or as it was.
Tensor stored_as(const Tensor& tensor, const Type& storage);
/// A Gain's constants, in the units that its result is stored in.
Tensor in_steps_of(const Type& result, const Tensor& gains);
Tensor dequantized(const Tensor& tensor);

Tensor evaluate(const Operator& op, std::span<const Tensor> inputs, const Type& output);
Tensor transposed(const Tensor& tensor, const Permutation& order);

/// Runs an NCHW graph and gives its results, outputs before heads, with real numbers as float32.
std::vector<Tensor> emulate(const Graph& graph, std::span<const Tensor> inputs,
                            Observer observer = {});

}  // namespace edgewise
