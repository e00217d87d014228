#pragma once

#include "kernels/simd/neighbourhood.h"
#include "kernels/simd/pixels.h"
#include "kernels/simd/rows.h"
#include "kernels/simd/softmax.h"
#include "kernels/simd/sweep.h"
#include "kernels/simd/wide_product.h"
#include "kernels/simd/winograd.h"

namespace edgewise::kernels::simd {

/// All but its functions.
template <class Isa, class Sums>
consteval ProductKernel product_facts() {
  ProductKernel kernel{.operands = Sums::operands,
                       .lanes = Isa::lanes,
                       .max_columns = Isa::lanes * Isa::tile_vectors,
                       .cost = Sums::cost};
  if constexpr (requires { Sums::centre; }) kernel.centre = Sums::centre;
  if constexpr (requires { Sums::takes_lowest; }) kernel.takes_lowest = Sums::takes_lowest;
  return kernel;
}

template <class Isa, class Sums>
consteval ProductKernel dense_kernel() {
  ProductKernel kernel = product_facts<Isa, Sums>();
  kernel.dense = dense<Isa, Sums>;
  kernel.exercise = exercise<Isa, Sums>;
  return kernel;
}

template <class Isa, class Sums>
consteval ProductKernel product_kernel() {
  ProductKernel kernel = dense_kernel<Isa, Sums>();
  if constexpr (Sums::operands == Operands::floats) {
    kernel.depthwise = depthwise<Isa, Sums>;
  } else {
    kernel.sweep = sweep<Isa, Sums>;
  }
  return kernel;
}

template <class Isa>
consteval ProductKernel int8_kernel() {
  if constexpr (requires { typename Isa::Int8Sums; }) {
    return product_kernel<Isa, typename Isa::Int8Sums>();
  } else {
    return dense_kernel<Isa, WideningSums<Isa>>();
  }
}

template <class Isa>
consteval ProductKernel pair_safe_kernel() {
  if constexpr (requires { typename Isa::PairSafeSums; }) {
    return dense_kernel<Isa, typename Isa::PairSafeSums>();
  } else {
    return int8_kernel<Isa>();
  }
}

template <class Isa>
consteval ProductKernel wide_kernel() {
  ProductKernel kernel = dense_kernel<Isa, typename Isa::Int16Sums>();
  kernel.dense = wide_product<Isa, false>;
  kernel.depthwise = wide_product<Isa, true>;
  return kernel;
}

template <class Isa, class Sums>
consteval winograd::Kernel winograd_kernel() {
  return {transform_input<Isa, Sums>, transform_weights<Isa, Sums>, winograd_product<Isa, Sums>};
}

template <class Isa>
consteval KernelSet integer_kernels(const char* name) {
  KernelSet set;
  set.name = name;
  set.int16_product = product_kernel<Isa, typename Isa::Int16Sums>();
  set.int8_product = int8_kernel<Isa>();
  set.pair_safe_product = pair_safe_kernel<Isa>();
  set.wide_product = wide_kernel<Isa>();
  set.winograd = winograd_kernel<Isa, typename Isa::Int16Sums>();
  set.copy = copy<Isa>;
  set.widen = widen<Isa>;
  set.lookup = lookup<Isa>;
  return set;
}

/// Evaluated at compile time: start-up must not run code built for an instruction set.
template <class Isa>
consteval KernelSet instantiate(const char* name) {
  KernelSet set = integer_kernels<Isa>(name);
  set.float_product = product_kernel<Isa, typename Isa::FloatSums>();
  set.float_winograd = winograd_kernel<Isa, typename Isa::FloatSums>();
  set.look_below_peak = look_below_peak<Isa>;
  set.normalize = normalize<Isa>;
  set.centre = centre<Isa>;
  set.pick = pick<Isa>;
  set.sum_levels = sum_levels<Isa>;
  set.gain = gain<Isa>;
  set.softmax = softmax<Isa>;
  set.unary = unary<Isa>;
  set.binary = binary<Isa>;
  set.maximum = maximum<Isa>;
  set.average = average<Isa>;
  set.blend = blend<Isa>;
  set.blend_rows = blend_rows<Isa>;
  set.convert_pixels = convert_pixels<Isa>;
  return set;
}

/// Makes `own` call the function that the members `Path` lead to in `Base`.
template <class Isa, const KernelSet& Base, auto... Path, class Result, class... Arguments>
consteval void borrow(Result (*&own)(Arguments...)) {
  own = [](Arguments... arguments) { return (Base.*....*Path)(arguments...); };
}

/// For an instruction set that adds only integer instructions to that of `Base`, whose float
/// kernels it shares to keep the library small.
template <class Isa, const KernelSet& Base>
consteval KernelSet extend(const char* name) {
  using Set = KernelSet;
  Set set = integer_kernels<Isa>(name);
  ProductKernel& product = set.float_product = product_facts<Isa, typename Isa::FloatSums>();
  borrow<Isa, Base, &Set::float_product, &ProductKernel::dense>(product.dense);
  borrow<Isa, Base, &Set::float_product, &ProductKernel::depthwise>(product.depthwise);
  borrow<Isa, Base, &Set::float_product, &ProductKernel::exercise>(product.exercise);
  using Tiled = winograd::Kernel;
  Tiled& tiled = set.float_winograd;
  borrow<Isa, Base, &Set::float_winograd, &Tiled::transform_input>(tiled.transform_input);
  borrow<Isa, Base, &Set::float_winograd, &Tiled::transform_weights>(tiled.transform_weights);
  borrow<Isa, Base, &Set::float_winograd, &Tiled::multiply>(tiled.multiply);
  borrow<Isa, Base, &Set::look_below_peak>(set.look_below_peak);
  borrow<Isa, Base, &Set::normalize>(set.normalize);
  borrow<Isa, Base, &Set::centre>(set.centre);
  borrow<Isa, Base, &Set::pick>(set.pick);
  borrow<Isa, Base, &Set::sum_levels>(set.sum_levels);
  borrow<Isa, Base, &Set::gain>(set.gain);
  borrow<Isa, Base, &Set::softmax>(set.softmax);
  borrow<Isa, Base, &Set::unary>(set.unary);
  borrow<Isa, Base, &Set::binary>(set.binary);
  borrow<Isa, Base, &Set::maximum>(set.maximum);
  borrow<Isa, Base, &Set::average>(set.average);
  borrow<Isa, Base, &Set::blend>(set.blend);
  borrow<Isa, Base, &Set::blend_rows>(set.blend_rows);
  borrow<Isa, Base, &Set::convert_pixels>(set.convert_pixels);
  return set;
}

}  // namespace edgewise::kernels::simd
