#pragma once

#include "data/dumps/dump_matching.h"
#include "ir/model.h"
#include "tasks/detect/output_table.h"

namespace edgewise {

DumpScale dump_scale(const Quantization& levels);

/// The heads of a parsed or compiled detector, with what each holds.
std::vector<Wanted> wanted_heads(const Model& model);
/// Sets `holds_scores`.
void mark_scores(const Detector& detector, std::span<Wanted> heads);

/// Gives back the logits of a head to which a chip has applied the sigmoid. False if the values are
/// no probabilities.
bool undo_sigmoid(Tensor& head);

/// Finds the heads among the dumps, or else the table that the model's own tail gives. Throws an
/// Error that explains the sizes if they fit neither.
HeadValues read_heads(const Dumps& dumps, std::span<const Wanted> heads,
                      const Description& description, Reporter& reporter);

/// Throws the Error that says why some of `wanted`, or some dumps, have no match.
[[noreturn]] void explain_mismatch(const Dumps& dumps, std::span<const Wanted> wanted,
                                   std::span<const std::optional<DumpMatch>> matches,
                                   const Detector* detector);

/// Finds all of `wanted`. Throws an Error otherwise, or if one lacks its scale.
std::vector<Tensor> read_all(const Dumps& dumps, std::span<const Wanted> wanted,
                             const Detector* detector, Reporter& reporter);

}  // namespace edgewise
