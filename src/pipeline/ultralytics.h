#pragma once

#include <map>

#include "ir/model.h"

namespace edgewise {

/// If the metadata shows an Ultralytics export, takes its preprocessing and class names.
void adopt_ultralytics_metadata(const std::map<std::string, std::string>& metadata,
                                Description& description, Reporter& reporter);

}  // namespace edgewise
