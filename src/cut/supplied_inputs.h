#pragma once

#include "formats/source.h"

namespace edgewise {

/// Makes each input the state of that output. Throws an Error unless they fit.
void tie_states(Description& description, const std::map<std::string, std::string>& outputs);

/// Finds the inputs that tell a tail the image's size or scale, by what they do to its boxes.
void find_measures(Model& model, Reporter& reporter);

/// Puts the model's inputs into the order of these names.
void order_inputs(Model& model, std::span<const std::string> names);
void put_supplied_inputs_last(Model& model);

}  // namespace edgewise
