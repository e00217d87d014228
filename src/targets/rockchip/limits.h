#pragma once

#include "targets/limit.h"

namespace edgewise::rockchip {

enum class Npu { rk356x, rk3588 };

std::vector<Limit> limits(Npu npu);

}  // namespace edgewise::rockchip
