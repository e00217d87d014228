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

/// The size of the image that a detector would read, if the model takes one.
std::optional<InputSize> image_input(const Description& description);

/// Picks the head that inference uses. Other heads for the same classes are only there for
/// training, so unless `keep_outputs`, their outputs are taken off the model. Their nodes stay
/// until it is pruned.
RecognisedHeads choose_main_head(Model& model, std::vector<RecognisedHeads> found,
                                 bool keep_outputs, Reporter& reporter);

/// Every way to read all the channels of one scale as a head, each as a detector of that one
/// stride. Only the boxes' coding is left open. `mask_counts` are the prototypes' possible numbers.
std::vector<Detector> possible_readings(const Scale& scale, std::span<const int64_t> mask_counts);

}  // namespace edgewise
