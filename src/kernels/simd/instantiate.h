#pragma once

#include "kernels/simd/neighbourhood.h"
#include "kernels/simd/pointwise.h"
#include "kernels/simd/wide_product.h"

namespace edgewise::kernels::simd {

template <class Isa, class Sums>
consteval ProductKernel product_kernel() {
  return {dense<Isa, Sums>, depthwise<Isa, Sums>, Sums::operands, Isa::lanes,
          Isa::lanes * Isa::tile_vectors};
}

template <class Isa>
consteval ProductKernel pair_safe_kernel() {
  if constexpr (requires { typename Isa::PairSafe; }) {
    return product_kernel<typename Isa::PairSafe, typename Isa::PairSafe::Int8Sums>();
  } else {
    return product_kernel<Isa, typename Isa::Int8Sums>();
  }
}

/// Evaluated at compile time: start-up must not run code built for an instruction set.
template <class Isa>
consteval KernelSet instantiate(const char* name) {
  return {
      .name = name,
      .float_product = product_kernel<Isa, typename Isa::FloatSums>(),
      .int16_product = product_kernel<Isa, typename Isa::Int16Sums>(),
      .int8_product = product_kernel<Isa, typename Isa::Int8Sums>(),
      .pair_safe_product = pair_safe_kernel<Isa>(),
      .wide_product = {wide_dense<Isa>, wide_depthwise<Isa>, Operands::int16_pairs, Isa::lanes,
                       Isa::lanes * Isa::tile_vectors},
      .normalize = normalize<Isa>,
      .unary = unary<Isa>,
      .binary = binary<Isa>,
      .lookup = lookup<Isa>,
      .maximum = maximum<Isa>,
      .average = average<Isa>,
      .blend = blend<Isa>,
  };
}

}  // namespace edgewise::kernels::simd
