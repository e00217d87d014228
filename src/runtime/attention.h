#pragma once

#include "runtime/schedule.h"

// Fused attention. All that lies between its two products goes row by row, so those launches run
// together on one band of a head's queries after another. The scores are never whole, each band's
// stay in the cache, and threads meet only at the end. The bits do not change.

namespace edgewise::runtime {

/// Joins the launches from one product of activations to the next, if the first one's results take
/// more than `band_bytes`.
std::vector<Launch> join_attention(const Graph& graph, std::vector<Launch> launches,
                                   int64_t band_bytes);

/// For a launch with parts.
std::unique_ptr<Step> make_attention_step(const Graph& graph, const Launch& launch,
                                          const kernels::KernelSet& kernels, int64_t band_bytes);

}  // namespace edgewise::runtime
