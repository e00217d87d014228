#pragma once

#include "drivers/driver.h"

namespace edgewise::hailo {

/// For the Hailo-8 and 8L.
Driver driver();
/// For later chips, through the plug-in.
Driver plugged_driver();

}  // namespace edgewise::hailo
