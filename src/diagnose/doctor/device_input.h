#pragma once

#include "data/samples.h"
#include "diagnose/doctor/input_views.h"

namespace edgewise {

/// How an input that a board has made differs from what `port` should get for the picture that it
/// shows, which is looked for among `pictures`.
std::vector<Cause> examine_input(std::span<const InputView> views, const SampleSet& pictures,
                                 const Port& port, int threads, Reporter& reporter);

}  // namespace edgewise
