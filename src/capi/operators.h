#pragma once

#include "base/files.h"

namespace edgewise::capi {

/// Registers a shared library's operators. Throws an Error, and then registers none.
void load_plugin(const Path& path);

}  // namespace edgewise::capi
