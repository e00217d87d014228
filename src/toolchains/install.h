#pragma once

#include "base/diagnostic.h"
#include "toolchains/environment.h"

namespace edgewise {

/// Installs it with pip into its own folder, from `files` if there are any. What was there stays
/// until that has succeeded.
Environment install(const Toolchain& toolchain, std::span<const Path> files, Reporter& reporter);

}  // namespace edgewise
