#pragma once

#include "tasks/detect/heads/probe.h"

namespace edgewise {

enum class SelectionProof {
  proven,
  listed,        ///< It picks in a way of its own, and the detector now reads its rows.
  open,          ///< The tail cannot be run, or its rows cannot be read.
  contradicted,  ///< It changes scores or boxes as it picks, so the decoder would be wrong.
};

/// For a tail that picks among the candidates: looks for the kind of selection and the thresholds
/// under which `detect` gives the model's final rows, and stores them in `detector`, whose strips
/// still name values.
SelectionProof prove_selection(Detector& detector, const Model& model, const TailProber& tail,
                               std::span<const ValueId> ends, InputSize input);

/// What the nodes of `tail` and of the model's epilogue say about picking detections. It is only a
/// claim: a constant may be something else than it seems.
Selection stated_selection(const Model& model, const Graph& tail);

}  // namespace edgewise
