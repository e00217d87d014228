#pragma once

#include "data/samples.h"

// A float model itself can show that its first input is not scaled as in training.

namespace edgewise {

bool takes_float_images(const Model& model);

Error wrong_scale(const Port& port, const SampleSet& samples, const std::string& evidence,
                  bool is_too_large);

}  // namespace edgewise
