#pragma once

#include "tasks/detect/heads/heads.h"

namespace edgewise {

/// Picks the head that inference uses. Other heads for the same classes are only there for
/// training, so unless `keep_outputs`, their outputs are taken off the model. Their nodes stay
/// until it is pruned.
RecognisedHeads choose_main_head(Model& model, std::vector<RecognisedHeads> found,
                                 bool keep_outputs, Reporter& reporter);

}  // namespace edgewise
