#pragma once

#include "drivers/driver.h"

namespace edgewise::rdk {

/// For the X3 and the X5.
Driver driver();
Driver s100_driver();

}  // namespace edgewise::rdk
