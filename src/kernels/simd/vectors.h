#pragma once

#include "kernels/formulas.h"
#include "kernels/kernel_set.h"

// The kernels in this folder are written once, over a struct `Isa` that each instruction set
// defines in its own source file:
//
//   Floats, Ints, Bytes        vector types of one register
//   Halves                     `lanes` uint16
//   lanes                      floats in a register
//   tile_rows, tile_vectors    the block of sums that fits in the registers
//   widen, narrow              between `lanes` bytes in memory and Ints
//   Table                      256 bytes, with a `lookup` for a register of indices
//   FloatSums, Int16Sums, Int8Sums   each a `Vector` type, its `operands` and a `multiply_add`
//   PairSafe                   optional: a variant of the struct with faster Int8Sums for such
//   weights

namespace edgewise::kernels::simd {

/// Reads the first `bytes` of a Vector; the rest is zero.
template <class Vector>
[[gnu::always_inline]] inline Vector load(const void* from, int64_t bytes = sizeof(Vector)) {
  if (bytes >= int64_t{sizeof(Vector)}) [[likely]] {
    Vector whole;
    __builtin_memcpy(&whole, from, sizeof whole);
    return whole;
  }
  Vector part{};
  __builtin_memcpy(&part, from, bytes);
  return part;
}

template <class Vector>
[[gnu::always_inline]] inline void store(Vector value, void* to, int64_t bytes = sizeof(Vector)) {
  if (bytes >= int64_t{sizeof(Vector)}) [[likely]] {
    __builtin_memcpy(to, &value, sizeof value);
  } else {
    const Vector part = value;  // A copy, so that `value` can stay in a register.
    __builtin_memcpy(to, &part, bytes);
  }
}

/// The real values of up to `count` elements from `index` on.
template <class Isa>
[[gnu::always_inline]] inline typename Isa::Floats load_reals(const Source& x, int64_t index,
                                                              int64_t count) {
  using Floats = typename Isa::Floats;
  if (!x.encoding.quantized) return load<Floats>(x.data + index * word_size, count * word_size);
  typename Isa::Ints levels;
  if (x.encoding.wide) [[unlikely]] {
    levels = __builtin_convertvector(load<typename Isa::Halves>(x.data + index * 2, count * 2),
                                     typename Isa::Ints);
  } else if (count >= Isa::lanes) [[likely]] {
    levels = Isa::widen(x.data + index);
  } else {
    const auto part = load<typename Isa::Bytes>(x.data + index, count);
    levels = Isa::widen(&part);
  }
  return __builtin_convertvector(levels - x.encoding.zero_point, Floats) * x.encoding.scale;
}

/// Stores up to `count` values that are already in the destination's units.
template <class Isa>
[[gnu::always_inline]] inline void store_steps(typename Isa::Floats steps, const Destination& y,
                                               int64_t index, int64_t count) {
  using Floats = typename Isa::Floats;
  if (!y.encoding.quantized) return store(steps, y.data + index * word_size, count * word_size);
  const int32_t zero = y.encoding.zero_point;
  const int32_t top = y.encoding.wide ? UINT16_MAX : UINT8_MAX;
  steps = formulas::larger(steps, formulas::splat<Floats>(static_cast<float>(-zero)));
  steps = formulas::smaller(steps, formulas::splat<Floats>(static_cast<float>(top - zero)));
  const auto levels = __builtin_bit_cast(typename Isa::Ints, steps + formulas::rounding_bias) -
                      (static_cast<int32_t>(formulas::rounding_bias_bits) - zero);
  if (y.encoding.wide) [[unlikely]] {
    store(__builtin_convertvector(levels, typename Isa::Halves), y.data + index * 2, count * 2);
  } else if (count >= Isa::lanes) [[likely]] {
    Isa::narrow(levels, y.data + index);
  } else {
    typename Isa::Bytes part{};
    Isa::narrow(levels, &part);
    store(part, y.data + index, count);
  }
}

template <class Isa>
[[gnu::always_inline]] inline void store_reals(typename Isa::Floats values, const Destination& y,
                                               int64_t index, int64_t count) {
  store_steps<Isa>(y.encoding.quantized ? values / y.encoding.scale : values, y, index, count);
}

/// Calls `body(index, count)` for each vector's worth of `total` elements. The whole vectors get a
/// constant count, which removes the code for partial ones from their loop.
template <int64_t Lanes, class Body>
[[gnu::always_inline]] inline void for_each_vector(int64_t total, Body body) {
  int64_t index = 0;
  for (; index + Lanes <= total; index += Lanes) body(index, Lanes);
  if (index < total) body(index, total - index);
}

}  // namespace edgewise::kernels::simd
