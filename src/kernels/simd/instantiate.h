#pragma once

#include "kernels/simd/neighbourhood.h"
#include "kernels/simd/pointwise.h"
#include "kernels/simd/product.h"

namespace edgewise::kernels::simd {

template <class Isa, class Sums>
consteval ProductKernel product_kernel() {
  return {dense<Isa, Sums>, depthwise<Isa, Sums>, Sums::operands, Isa::lanes,
          Isa::lanes * Isa::tile_vectors};
}

/// Evaluated at compile time: start-up must not run code built for an instruction set.
template <class Isa>
consteval KernelSet instantiate(const char* name) {
  return {
      .name = name,
      .float_product = product_kernel<Isa, typename Isa::FloatSums>(),
      .int16_product = product_kernel<Isa, typename Isa::Int16Sums>(),
      .int8_product = product_kernel<Isa, typename Isa::Int8Sums>(),
      .unary = unary<Isa>,
      .binary = binary<Isa>,
      .lookup = lookup<Isa>,
      .maximum = maximum<Isa>,
      .average = average<Isa>,
      .blend = blend<Isa>,
  };
}

}  // namespace edgewise::kernels::simd
