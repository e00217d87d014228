#pragma once

#include <set>

#include "tasks/detect/heads/families.h"

namespace edgewise {

/// Reads one scale's maps as a detector of that one stride, without its anchors' sizes. `masks` is
/// the number of prototypes, if any. Adds what it has to guess to `assumed`. Throws Invalid.
Detector read_level(const Family& family, const Scale& scale, int64_t anchors, int32_t masks,
                    std::set<std::string>& assumed);

}  // namespace edgewise
