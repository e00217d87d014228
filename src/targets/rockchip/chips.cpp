#include "targets/rockchip/chips.h"

namespace edgewise::rockchip {

std::vector<Chip> chips() { return {}; }

}  // namespace edgewise::rockchip
