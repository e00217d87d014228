#pragma once

#include "kernels/kernel_set.h"

namespace edgewise::runtime {

/// Billions of multiply-adds a second that one core reaches when all operands are in registers.
struct Peak {
  double int8 = 0;  ///< With the fastest exact kernel.
  double float32 = 0;

  static void fields(auto& self, auto&& field) {
    field("int8", self.int8);
    field("float", self.float32);
  }
};

/// Takes some milliseconds.
Peak measure_peak(const kernels::KernelSet& kernels);

}  // namespace edgewise::runtime
