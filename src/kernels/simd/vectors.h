#pragma once

#include <utility>

#include "base/integers.h"
#include "kernels/formulas.h"
#include "kernels/kernel_set.h"

// The kernels in this folder are written once, over a struct `Isa` that each instruction set
// defines in its own source file:
//
//   Floats, Ints, Shorts, Bytes   vector types of one register
//   lanes                         floats in a register
//   tile_vectors, tile_sums       the widest block of sums, and how many fit in the registers
//   prefetches                    whether weights should be fetched before they are needed
//   load_first, store_first       fewer bytes than a register holds
//   widen, widen_halves           from `lanes` uint8 or uint16 in memory to Ints
//   to_shorts, signed_to_shorts   from twice as many uint8 or int8 in memory to Shorts
//   to_levels                     rounds four Floats, adds a zero point and saturates to Bytes
//   to_halves                     the same from two Floats to uint16
//   Table                         256 bytes, with a `lookup` for a register of indices
//   pick                          optional: 16 bytes by their indices, with 0 for 0x80
//   stacked                       optional: see sweep.h
//   stacks_four, stacked_quads    optional: the same for four vectors of bytes at once
//   FloatSums, Int16Sums          see product.h
//   Int8Sums, PairSafeSums        optional: the same for bytes, in general or for such weights

namespace edgewise::kernels::simd {

template <class Vector>
[[gnu::always_inline]] inline Vector load(const void* from) {
  Vector whole;
  __builtin_memcpy(&whole, from, sizeof whole);
  return whole;
}

template <class Vector>
[[gnu::always_inline]] inline void store(Vector value, void* to) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Copies fewer than twice `Size` bytes, without a call.
template <int64_t Size>
[[gnu::always_inline]] inline void copy_few(const void* source, void* target, int64_t bytes) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(target);
  if (bytes >= Size) {
    __builtin_memcpy(to, from, Size);
    const int64_t last = bytes & (Size - 1);
    __builtin_memcpy(to + last, from + last, Size);
  } else if constexpr (Size > 1) {
    copy_few<Size / 2>(from, to, bytes);
  }
}

/// `load_first` and `store_first` for an instruction set that has no masks.
template <class Bytes>
struct ThroughMemory {
  [[gnu::always_inline]] static Bytes load_first(const void* from, int64_t bytes) {
    Bytes part{};
    copy_few<sizeof(Bytes) / 2>(from, &part, bytes);
    return part;
  }
  [[gnu::always_inline]] static void store_first(Bytes part, void* to, int64_t bytes) {
    copy_few<sizeof(Bytes) / 2>(&part, to, bytes);
  }
};

/// Reads up to `bytes` of a register; the rest is zero.
template <class Isa, class Vector = typename Isa::Bytes>
[[gnu::always_inline]] inline Vector load_up_to(const void* from, int64_t bytes) {
  if (bytes >= int64_t{sizeof(Vector)}) [[likely]] {
    return load<Vector>(from);
  }
  return __builtin_bit_cast(Vector, Isa::load_first(from, bytes));
}

/// Writes up to `bytes` of the `Size` that a register has from `First` on.
template <class Isa, int64_t Size = sizeof(typename Isa::Bytes), int64_t First = 0, class Vector>
[[gnu::always_inline]] inline void store_up_to(Vector value, void* to, int64_t bytes) {
  using Bytes = typename Isa::Bytes;
  const auto piece = [&]<int64_t... I>(std::integer_sequence<int64_t, I...>) {
    const auto all = __builtin_bit_cast(Bytes, value);
    return __builtin_shufflevector(all, all, (First + I) % sizeof all...);
  };
  if (bytes >= Size) [[likely]] {
    __builtin_memcpy(to, reinterpret_cast<const std::byte*>(&value) + First, Size);
  } else {
    Isa::store_first(piece(std::make_integer_sequence<int64_t, sizeof(Bytes)>{}), to, bytes);
  }
}

/// Calls `body` with each index below `Count`, as a constant.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<int, I>{}), ...);
  }
  (std::make_integer_sequence<int, Count>{});
}

/// Calls `body` with `count` as a constant. It is from 1 to `Most`.
template <int Most, class Body>
[[gnu::always_inline]] inline void with_constant(int64_t count, Body body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

/// The real values of up to `count` elements from `index` on.
template <class Isa>
[[gnu::always_inline]] inline typename Isa::Floats load_reals(const Source& x, int64_t index,
                                                              int64_t count) {
  using Floats = typename Isa::Floats;
  if (!x.encoding.quantized) {
    return load_up_to<Isa, Floats>(x.data + index * word_size, count * word_size);
  }
  const int64_t size = x.encoding.wide ? 2 : 1;
  const auto widened = [&](const void* from) {
    return x.encoding.wide ? Isa::widen_halves(from) : Isa::widen(from);
  };
  typename Isa::Ints levels;
  if (count >= Isa::lanes) [[likely]] {
    levels = widened(x.data + index * size);
  } else {
    const auto part = Isa::load_first(x.data + index * size, count * size);
    levels = widened(&part);
  }
  return __builtin_convertvector(levels - x.encoding.zero_point, Floats) * x.encoding.scale;
}

/// Saturates values that are in the encoding's steps, and adds the bias that rounds them.
template <class Floats>
[[gnu::always_inline]] inline Floats biased_steps(Floats steps, const Encoding& encoding) {
  const int32_t zero = encoding.zero_point;
  const int32_t top = encoding.wide ? UINT16_MAX : UINT8_MAX;
  using formulas::larger, formulas::smaller;
  steps = larger(steps, formulas::splat<Floats>(static_cast<float>(-zero)));
  steps = smaller(steps, formulas::splat<Floats>(static_cast<float>(top - zero)));
  return steps + formulas::rounding_bias;
}

template <class Isa>
[[gnu::always_inline]] inline typename Isa::Ints levels_of(typename Isa::Floats steps,
                                                           const Encoding& encoding) {
  return __builtin_bit_cast(typename Isa::Ints, biased_steps(steps, encoding)) -
         (static_cast<int32_t>(formulas::rounding_bias_bits) - encoding.zero_point);
}

/// Stores up to `count` values that are already in the destination's units.
template <class Isa>
[[gnu::always_inline]] inline void store_steps(typename Isa::Floats steps, const Destination& y,
                                               int64_t index, int64_t count) {
  if (!y.encoding.quantized) {
    store_up_to<Isa>(steps, y.data + index * word_size, count * word_size);
  } else if (y.encoding.wide) {
    store_up_to<Isa, 2 * Isa::lanes>(Isa::to_halves(steps, steps, y.encoding.zero_point),
                                     y.data + index * 2, count * 2);
  } else {
    store_up_to<Isa, Isa::lanes>(
        Isa::to_levels({steps, steps, steps, steps}, y.encoding.zero_point), y.data + index, count);
  }
}

template <class Isa>
[[gnu::always_inline]] inline void store_reals(typename Isa::Floats values, const Destination& y,
                                               int64_t index, int64_t count) {
  store_steps<Isa>(y.encoding.quantized ? values / y.encoding.scale : values, y, index, count);
}

/// Calls `use` with the encoding, whose kind the compiler then knows.
template <class Use>
[[gnu::always_inline]] inline void with_encoding(const Encoding& own, Use use) {
  if (!own.quantized) return use(Encoding{});
  if (own.wide) return use(Encoding{true, own.scale, own.zero_point, true});
  use(Encoding{true, own.scale, own.zero_point, false});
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
