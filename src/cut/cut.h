#pragma once

#include "ir/model.h"

namespace edgewise {

/// Divides the graph into the network and its tail, a host segment that stays in float, and fills
/// in the description's cut and, if the tail is a known one, its detector.
void cut_tail(Model& model);

/// Describes a model that takes a picture and gives one row of scores.
std::optional<Classifier> recognise_classifier(const Model& model);

}  // namespace edgewise
