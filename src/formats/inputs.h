#pragma once

#include "formats/skeleton.h"
#include "formats/source.h"
#include "ir/builder.h"

namespace edgewise {

struct Dimension {
  std::optional<int64_t> size;  ///< Null for a free axis.
  std::string symbol;
};

/// An input as a file declares it.
struct DeclaredInput {
  std::string name;
  std::string dtype;
  std::optional<std::vector<Dimension>> shape;
};

/// The inputs with every size fixed: as it is given, or 1 for a free batch.
std::vector<Port> resolve_inputs(std::span<const DeclaredInput> inputs, const GivenInputs& given,
                                 Reporter& reporter);

/// Adds one of those to the graph and the description, as a constant if it is fixed.
ValueId add_input(Builder& b, Description& description, const Port& port, DType dtype,
                  const GivenInputs& given);

Skeleton::Tensor declared_tensor(const DeclaredInput& input);
Tensor tensor_of(const FixedInput& input, DType dtype);

}  // namespace edgewise
