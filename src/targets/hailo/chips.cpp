#include "targets/hailo/chips.h"

namespace edgewise::hailo {

std::vector<Chip> chips() { return {}; }

}  // namespace edgewise::hailo
