#pragma once

#include "cut/network.h"

namespace edgewise {

/// Finds the casts, transposes, channel swaps and normalization at the start of a graph, states
/// them in each input's description and makes them the lead. They stay in the graph, so the model
/// still takes what the user's file takes.
void lift_preprocessing(Model& model, Reporter& reporter);

/// If `image` is only the image input `input`, rearranged and normalized: how, and its layout.
std::optional<std::pair<Normalization, Layout>> normalization_of(const Graph& graph, ValueId input,
                                                                 const Port& port, ValueId image);

}  // namespace edgewise
