#pragma once

#include "cut/network.h"
#include "formats/source.h"

namespace edgewise {

/// Node or tensor names, as the user gave them.
struct CutNames {
  std::vector<std::string> starts;
  std::vector<std::string> ends;

  bool empty() const { return starts.empty() && ends.empty(); }
};

/// Moves what leads to the starts into the lead, and what the ends do not need into the tail, and
/// describes that cut. Throws one Error for all names that are unknown or ambiguous, and then
/// leaves the model as it was.
void cut_at_names(Import& import, const CutNames& names);

/// Whether a convolution with trained weights lies in the lead or the tail.
bool has_layers_outside(const Graph& graph);

}  // namespace edgewise
