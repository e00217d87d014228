#pragma once

#include "tasks/detect/heads/decoders.h"
#include "tasks/detect/heads/heads.h"

namespace edgewise {

// Detectors whose candidates lie on no grid that we know. Their heads are a table of boxes and one
// of scores, so that whatever makes those runs as it is.

/// Those of a query detector with its tail, or those that a graph's own suppression reads.
std::optional<RecognisedHeads> recognise_tables(const Model& model, InputSize input);

/// For a query detector whose outputs are its logits and its boxes. Without a `family`, what the
/// logits typically are must show which it is. Throws Invalid.
Heads read_queries(const Model& model, InputSize input, std::optional<Family> family,
                   Evidence* evidence);

}  // namespace edgewise
