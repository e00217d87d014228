#pragma once

#include "base/table.h"
#include "ir/model.h"

namespace edgewise {

/// What the model takes and gives, and where it is cut. The terminal and the page both show these.
std::vector<Table> describe(const Description& description);

/// "DFL head, 80 classes, strides 8, 16, 32", or empty for a model of no known kind.
std::string summarize(const Description& description);

}  // namespace edgewise
