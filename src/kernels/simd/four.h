#pragma once

#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

/// Four vectors that go through a formula side by side. One after another, its long chains would
/// not overlap, even on a core that runs out of order. As bytes, they fill one register.
template <class Vector>
struct Four {
  Vector parts[4];
};

template <class T>
inline constexpr bool is_four = false;
template <class Vector>
inline constexpr bool is_four<Four<Vector>> = true;

/// Applies `f` to each part. An operand that is no Four goes to all of them.
template <class F, class... Operands>
[[gnu::always_inline]] inline auto each(F f, const Operands&... operands) {
  const auto part = [](const auto& x, int i) __attribute__((always_inline)) {
    if constexpr (requires { x.parts; }) {
      return x.parts[i];
    } else {
      return x;
    }
  };
  return Four<decltype(f(part(operands, 0)...))>{{f(part(operands, 0)...), f(part(operands, 1)...),
                                                  f(part(operands, 2)...),
                                                  f(part(operands, 3)...)}};
}

#define EDGEWISE_FOR_EACH_PART(sign)                                                   \
  template <class A, class B>                                                          \
  requires(is_four<A> || is_four<B>) [[gnu::always_inline]] inline auto operator sign( \
      const A& a, const B& b) {                                                        \
    return each([](auto x, auto y) { return x sign y; }, a, b);                        \
  }
EDGEWISE_FOR_EACH_PART(+)
EDGEWISE_FOR_EACH_PART(-)
EDGEWISE_FOR_EACH_PART(*)
EDGEWISE_FOR_EACH_PART(/)
EDGEWISE_FOR_EACH_PART(<)
EDGEWISE_FOR_EACH_PART(<<)
EDGEWISE_FOR_EACH_PART(>>)
#undef EDGEWISE_FOR_EACH_PART

template <class Vector>
[[gnu::always_inline]] inline Four<Vector> operator-(const Four<Vector>& a) {
  return each([](Vector x) { return -x; }, a);
}
template <class Vector>
[[gnu::always_inline]] inline Four<Vector> smaller(Four<Vector> a, Four<Vector> b) {
  return each([](Vector x, Vector y) { return formulas::smaller(x, y); }, a, b);
}
template <class Vector>
[[gnu::always_inline]] inline Four<Vector> larger(Four<Vector> a, Four<Vector> b) {
  return each([](Vector x, Vector y) { return formulas::larger(x, y); }, a, b);
}
template <class Mask, class Vector>
[[gnu::always_inline]] inline Four<Vector> choose(Four<Mask> holds, Four<Vector> yes,
                                                  Four<Vector> no) {
  return each([](Mask own, Vector x, Vector y) { return own ? x : y; }, holds, yes, no);
}

template <class Isa>
using Reals = Four<typename Isa::Floats>;

/// Calls `body(index, count)` for the Reals of `total` elements, as `for_each_vector` does.
template <class Isa, class Body>
[[gnu::always_inline]] inline void for_each_four(int64_t total, Body body) {
  for_each_vector<4 * Isa::lanes>(total, body);
}

template <class Isa>
[[gnu::noinline, gnu::flatten]] Reals<Isa> load_last(const Source x, int64_t index, int64_t count) {
  Reals<Isa> reals{};
  for (auto* part = reals.parts; count > 0; count -= Isa::lanes, index += Isa::lanes) {
    *part++ = load_reals<Isa>(x, index, count);
  }
  return reals;
}

/// The real value of the first element.
template <class Isa>
[[gnu::always_inline]] inline float load_one(const Source& x) {
  return load_last<Isa>(x, 0, 1).parts[0][0];
}

/// Up to `count` elements from `index` on.
template <class Isa>
[[gnu::always_inline]] inline Reals<Isa> load_four(const Source& x, int64_t index, int64_t count) {
  if (count < 4 * Isa::lanes) return load_last<Isa>(x, index, count);
  Reals<Isa> reals;
  with_encoding(x.encoding, [&](const Encoding known) {
    unrolled<4>([&](int i) {
      reals.parts[i] = load_reals<Isa>({x.data, known}, index + i * Isa::lanes, Isa::lanes);
    });
  });
  return reals;
}

template <class Isa>
[[gnu::always_inline]] inline Reals<Isa> load_four(const float* all, int64_t index, int64_t count) {
  return load_four<Isa>({reinterpret_cast<const std::byte*>(all), {}}, index, count);
}

template <class Isa>
[[gnu::noinline, gnu::flatten]] void store_last(const Reals<Isa> steps, const Destination y,
                                                int64_t index, int64_t count) {
  for (const auto* part = steps.parts; count > 0; count -= Isa::lanes, index += Isa::lanes) {
    store_steps<Isa>(*part++, y, index, count);
  }
}

/// Of values that are already in the destination's units.
template <class Isa>
[[gnu::always_inline]] inline void store_four_steps(const Reals<Isa>& steps, const Destination& y,
                                                    int64_t index, int64_t count) {
  if (y.encoding.quantized && !y.encoding.wide) {
    return store_up_to<Isa>(Isa::to_levels(steps.parts, y.encoding.zero_point), y.data + index,
                            count);
  }
  if (count < 4 * Isa::lanes) return store_last<Isa>(steps, y, index, count);
  if (!y.encoding.quantized) {
    return unrolled<4>(
        [&](int i) { store(steps.parts[i], y.data + (index + i * Isa::lanes) * word_size); });
  }
  unrolled<2>([&](int i) {
    store(Isa::to_halves(steps.parts[2 * i], steps.parts[2 * i + 1], y.encoding.zero_point),
          y.data + (index + 2 * i * Isa::lanes) * 2);
  });
}

template <class Isa>
[[gnu::always_inline]] inline void store_four(const Reals<Isa>& values, const Destination& y,
                                              int64_t index, int64_t count) {
  store_four_steps<Isa>(y.encoding.quantized ? values / y.encoding.scale : values, y, index, count);
}

}  // namespace edgewise::kernels::simd

template <class Vector>
struct edgewise::formulas::BitsOf<edgewise::kernels::simd::Four<Vector>> {
  using type = kernels::simd::Four<typename BitsOf<Vector>::type>;
};
