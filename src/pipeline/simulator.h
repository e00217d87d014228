#pragma once

#include "device/runnable_bundle.h"
#include "targets/vendor.h"
#include "toolchains/script.h"

namespace edgewise {

/// The vendor's simulator, in the place of a chip.
Npus simulated_npus(const RunnableBundle& bundle, const Chip& chip,
                    const std::shared_ptr<Script>& script);

[[noreturn]] void fail_in_the_simulator(const Toolchain& toolchain, const Invalid& cause);

}  // namespace edgewise
