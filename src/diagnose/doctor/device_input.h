#pragma once

#include "data/samples.h"
#include "diagnose/doctor/input_views.h"

namespace edgewise {

/// How an input that a board has made differs from what `port` should get for the image that it
/// shows, which is looked for among `images`.
std::vector<Cause> examine_input(std::span<const InputView> views, const SampleSet& images,
                                 const Port& port, int threads, Reporter& reporter);

}  // namespace edgewise
