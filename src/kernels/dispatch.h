#pragma once

#include <vector>

#include "kernels/kernel_set.h"

namespace edgewise::kernels {

/// The sets that this CPU can run, fastest first.
std::vector<const KernelSet*> supported_kernels();

/// The fastest set, or the one that the environment variable EDGEWISE_ISA names.
const KernelSet& selected_kernels();

}  // namespace edgewise::kernels
