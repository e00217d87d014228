#pragma once

#include <map>

#include "base/document.h"
#include "data/samples.h"
#include "targets/pieces.h"

namespace edgewise {

/// What the quantizer has chosen, for the graph that fits a chip. Vendors' compilers take that
/// graph and not the lowered one, whose extra transposes they would run on the CPU.
struct Scales {
  // By value.
  std::vector<Type> storage;   ///< Not quantized for a tensor that is never rounded.
  std::vector<bool> in_float;  ///< Whether the node that gives it computes in float.
  /// What replaces a constant, by its reader's output and its place among that node's inputs.
  std::map<std::pair<ValueId, size_t>, Tensor> constants;
  /// Of each 16-bit tensor that a depthwise layer reads, since a scale for each channel costs that
  /// layer nothing, and may serve as well.
  std::map<ValueId, std::vector<float>> channel_peaks;
};

enum class Weights {
  equalized,  ///< The float results stay as they are.
  fitted      ///< Floats that lie on their integer grid.
};

/// `optimized` and `quantized` are the later stages of `placed`, which is pruned.
Scales carry_back(const Graph& placed, const Graph& optimized, const Graph& quantized,
                  Weights weights, const SampleSet& samples, int threads);

/// An NPU piece with our weights.
Model with_our_weights(const Piece& piece, const Scales& scales);

/// The ranges of a piece's tensors, and its float layers. `written` is the piece with our weights,
/// and `names` are those of its values in its file.
Document scales_json(const Piece& piece, const Scales& scales, const Graph& written,
                     std::span<const std::string> names);

}  // namespace edgewise
