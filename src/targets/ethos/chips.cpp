#include "targets/ethos/chips.h"

namespace edgewise::ethos {

std::vector<Chip> chips() { return {}; }

}  // namespace edgewise::ethos
