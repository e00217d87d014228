#pragma once

#include "kernels/simd/neighbourhood.h"
#include "kernels/simd/pixels.h"
#include "kernels/simd/rows.h"
#include "kernels/simd/softmax.h"
#include "kernels/simd/wide_product.h"
#include "kernels/simd/winograd.h"

namespace edgewise::kernels::simd {

template <class Isa, class Sums>
consteval ProductKernel product_kernel() {
  ProductKernel kernel{.dense = dense<Isa, Sums>,
                       .depthwise = depthwise<Isa, Sums>,
                       .exercise = exercise<Isa, Sums>,
                       .operands = Sums::operands,
                       .lanes = Isa::lanes,
                       .max_columns = Isa::lanes * Isa::tile_vectors,
                       .cost = Sums::cost};
  if constexpr (requires { Sums::centre; }) kernel.centre = Sums::centre;
  return kernel;
}

template <class Isa>
consteval ProductKernel int8_kernel() {
  if constexpr (requires { typename Isa::Int8Sums; }) {
    return product_kernel<Isa, typename Isa::Int8Sums>();
  } else {
    return product_kernel<Isa, WideningSums<Isa>>();
  }
}

template <class Isa>
consteval ProductKernel pair_safe_kernel() {
  if constexpr (requires { typename Isa::PairSafeSums; }) {
    return product_kernel<Isa, typename Isa::PairSafeSums>();
  } else {
    return int8_kernel<Isa>();
  }
}

template <class Isa>
consteval ProductKernel wide_kernel() {
  ProductKernel kernel = product_kernel<Isa, typename Isa::Int16Sums>();
  kernel.dense = wide_product<Isa, false>;
  kernel.depthwise = wide_product<Isa, true>;
  return kernel;
}

/// Evaluated at compile time: start-up must not run code built for an instruction set.
template <class Isa>
consteval KernelSet instantiate(const char* name) {
  return {
      .name = name,
      .float_product = product_kernel<Isa, typename Isa::FloatSums>(),
      .int16_product = product_kernel<Isa, typename Isa::Int16Sums>(),
      .int8_product = int8_kernel<Isa>(),
      .pair_safe_product = pair_safe_kernel<Isa>(),
      .wide_product = wide_kernel<Isa>(),
      .winograd = {transform_input<Isa>, transform_weights<Isa>, winograd_product<Isa>},
      .copy = copy<Isa>,
      .widen = widen<Isa>,
      .lookup = lookup<Isa>,
      .stack = stack<Isa>,
      .normalize = normalize<Isa>,
      .softmax = softmax<Isa>,
      .unary = unary<Isa>,
      .binary = binary<Isa>,
      .maximum = maximum<Isa>,
      .average = average<Isa>,
      .blend = blend<Isa>,
      .convert_pixels = convert_pixels<Isa>,
  };
}

}  // namespace edgewise::kernels::simd
