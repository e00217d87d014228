#pragma once

#include "drivers/driver.h"

namespace edgewise::rockchip {

Driver driver();

}  // namespace edgewise::rockchip
