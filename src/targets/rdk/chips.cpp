#include "targets/rdk/chips.h"

namespace edgewise::rdk {

std::vector<Chip> chips() { return {}; }

}  // namespace edgewise::rdk
