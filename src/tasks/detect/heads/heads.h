#pragma once

#include "tasks/detect/heads/head_map.h"

namespace edgewise {

struct RecognisedHeads : Heads {
  bool selection_unproven = false;  ///< The tail picks candidates in a way that we do not.
};

/// Treats the tail that follows the network as a black box. It feeds the tail random logits and
/// looks for the reading of those tensors under which our own decoder gives the tail's every box
/// and score. So a result is proven as it is found, however the exporter spelled the arithmetic.
/// A training graph has more than one detector.
std::vector<RecognisedHeads> recognise_detectors(const Model& model);

/// The size of the picture that a detector would read, if the model takes one.
std::optional<InputSize> picture_input(const Description& description);

}  // namespace edgewise
