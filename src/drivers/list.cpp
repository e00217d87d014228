#include "drivers/hailo/driver.h"
#include "drivers/rdk/driver.h"
#include "drivers/rockchip/driver.h"

namespace edgewise {

const Driver* driver_for(std::string_view arch) {
  static const std::array drivers{hailo::driver(), hailo::plugged_driver(), rdk::driver(),
                                  rdk::s100_driver(), rockchip::driver()};
  for (const Driver& driver : drivers) {
    for (const std::string_view start : driver.archs) {
      if (arch.starts_with(start)) return &driver;
    }
  }
  return nullptr;
}

}  // namespace edgewise
