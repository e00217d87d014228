#pragma once

#include "tasks/detect/heads/head_map.h"

namespace edgewise {

/// Every way to read all the channels of one scale as a head, each as a detector of that one
/// stride. Only the boxes' coding is left open. `mask_counts` are the prototypes' possible numbers.
std::vector<Detector> possible_readings(const Scale& scale, std::span<const int64_t> mask_counts);

}  // namespace edgewise
