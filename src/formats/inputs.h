#pragma once

#include "formats/source.h"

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

/// The inputs with every size fixed: from `shapes`, or 1 for a free batch.
std::vector<Port> resolve_inputs(std::span<const DeclaredInput> inputs, const InputShapes& shapes,
                                 Reporter& reporter);

}  // namespace edgewise
