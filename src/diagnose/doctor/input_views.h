#pragma once

#include "data/dumps/dumps.h"
#include "data/samples.h"
#include "tasks/cause.h"

namespace edgewise {

/// A dumped input, read in one way: planes of R, G and B, or of grey, in 0..255 if all is well.
struct InputView {
  Tensor pixels;
  std::vector<Cause> causes;  ///< What is wrong if this is the way.
  bool is_yuv = false;
  bool is_normalized = false;  ///< The dump holds floats, from which the preprocessing was undone.
};

/// The right way first. Throws an Error if the dump has the size of no tensor or frame for `port`.
std::vector<InputView> views_of_input(const Dump& dump, std::optional<DumpType> type,
                                      const Port& port);

/// The planes of a frame as `preprocessing` resizes it for `port`.
Tensor resized_pixels(const Frame& frame, const Port& port, const Preprocessing& preprocessing);

/// How an input that a board has made differs from what `port` should get for the image that it
/// shows, which is looked for among `images`.
std::vector<Cause> examine_input(std::span<const InputView> views, const SampleSet& images,
                                 const Port& port, int threads, Reporter& reporter);

}  // namespace edgewise
