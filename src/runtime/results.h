#pragma once

#include "ir/model.h"

namespace edgewise {

// A model's findings for programs and for the eye, the same on a board and off it.

/// Where in a run a sample stands.
struct Moment {
  int64_t frame = 0;
  std::optional<double> time = {};  ///< In seconds from a video's first frame.
};

/// Adds their keys to an entry of `results`.
void put_findings(Document& json, const Findings& findings, const Description& model);
/// A few words for people.
std::string caption_of(const Findings& findings, const Description& model);

/// An entry of `results`.
Document result_json(std::string_view input, const std::optional<Moment>& moment,
                     const Findings& findings, const Description& model);

/// The frame's memory must be writable.
void draw(const Frame& frame, const Findings& findings, const Description& model,
          const Letterer& letterer);

/// The numbers of classes that are given by name or number, perhaps with commas. Throws an Error.
std::vector<int32_t> classes_named(std::span<const std::string> words, const Description& model);

}  // namespace edgewise
