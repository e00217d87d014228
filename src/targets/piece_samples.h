#pragma once

#include "data/samples.h"
#include "targets/pieces.h"

namespace edgewise {

/// What the calibration samples give each NPU piece, in float. The chain runs once for all pieces.
class PieceSamples {
 public:
  PieceSamples(const Chain& chain, const SampleSet& samples, int threads);

  /// Gives the piece's inputs for each sample in turn, with all their items.
  void for_each(const Piece& piece, FunctionRef<void(size_t, std::span<const Tensor>)> visit) const;

 private:
  void run(FunctionRef<void(size_t, std::span<const Tensor>)> visit) const;

  const Graph& feed_;
  const SampleSet& samples_;
  int threads_;
  std::optional<Spool> spool_;  ///< With several pieces, each sample's tensors in turn.
  std::vector<Type> types_;     ///< Of those.
  std::vector<int64_t> starts_{0};
};

}  // namespace edgewise
