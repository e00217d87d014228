#pragma once

#include "tasks/detect/heads/decoders.h"

namespace edgewise {

struct CutOptions {
  bool cut = true;            ///< Off, the tail stays in the network and no head is looked for.
  bool keep_outputs = false;  ///< Even those of an auxiliary branch.
  std::optional<DecoderOptions> decoder;
};

/// Finds the model's detector, drops auxiliary heads, and moves the nodes after the network into
/// the tail. A cut that the description already has, from the user's names, stays and gains its
/// roles.
void cut_tail(Model& model, const CutOptions& options, Reporter& reporter);

/// Turns the graph's parts into segments: what no NPU can run goes to the host, and what treats
/// items alike repeats.
void place_segments(Model& model);

/// Describes a model that takes a picture and gives one row of scores.
std::optional<Classifier> recognise_classifier(const Model& model);

}  // namespace edgewise
