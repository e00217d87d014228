#pragma once

#include "data/dumps/dump_matching.h"

namespace edgewise {

DumpScale dump_scale(const Quantization& levels);

/// Gives back the logits of a head to which a chip has applied the sigmoid. False if the values are
/// no probabilities.
bool undo_sigmoid(Tensor& head);

/// Throws the Error that says why some of `wanted`, or some dumps, have no match.
[[noreturn]] void explain_mismatch(const Dumps& dumps, std::span<const Wanted> wanted,
                                   std::span<const std::optional<DumpMatch>> matches);

/// Finds all of `wanted`. Throws an Error otherwise, or if one lacks its scale.
std::vector<Tensor> read_all(const Dumps& dumps, std::span<const Wanted> wanted,
                             Reporter& reporter);

bool has_all(std::span<const std::optional<DumpMatch>> matches);

}  // namespace edgewise
