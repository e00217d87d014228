#pragma once

#include "ir/model.h"
#include "targets/chip.h"

namespace edgewise {

struct FitOptions {
  std::vector<std::string> run_on_cpu;  ///< The user's nodes.
  std::vector<std::string> run_on_npu;
  bool rewrite = true;
};

}  // namespace edgewise
