#pragma once

#include "base/files.h"
#include "ir/model.h"
#include "tasks/cause.h"

namespace edgewise {

/// Holds a decoder's settings, in JSON or YAML, against a detector. Throws an Error if the file has
/// none that it knows.
std::vector<Cause> examine_settings(const Path& path, const Description& description,
                                    Reporter& reporter);

}  // namespace edgewise
