#pragma once

#include "kernels/reference/scalar.h"
#include "kernels/simd/four.h"

namespace edgewise::kernels::simd {

template <class Isa>
[[gnu::always_inline]] inline typename Isa::Floats bent(typename Isa::Floats x,
                                                        const formulas::Bend& bend) {
  return formulas::bent(
      x, bend, [](auto sum, auto a, auto b) { return Isa::FloatSums::multiply_add(sum, a, b); });
}

/// For functions that need libm.
template <class Isa, class Function, class... Others>
[[gnu::noinline]] Reals<Isa> lane_by_lane(const Function& f, Reals<Isa> x, Others... others) {
  for (int i = 0; i < 4 * Isa::lanes; ++i) {
    const auto of = [i](const Reals<Isa>& all) {
      return all.parts[i / Isa::lanes][i % Isa::lanes];
    };
    x.parts[i / Isa::lanes][i % Isa::lanes] = scalar::apply(f, of(x), of(others)...);
  }
  return x;
}

/// For a count of floats that is whole Fours.
template <class Isa>
[[gnu::noinline, gnu::flatten]] void apply(const Pointwise& f, const void* from, void* to,
                                           int64_t count) {
  const auto map = [=](auto formula) {
    constexpr int64_t four = 4 * Isa::lanes;
    for (int64_t index = 0; index < count; index += four) {
      store_four<Isa>(formula(load_four<Isa>(static_cast<const float*>(from), index, four)),
                      {static_cast<std::byte*>(to), {}}, index, four);
    }
  };
  if (formulas::with_formula<Reals<Isa>>(f, map)) return;
  const formulas::Bend* bend = formulas::bend_in(f);
  map([&](Reals<Isa> x) {
    if (bend == nullptr) return lane_by_lane<Isa>(f, x);
    return each([bend](auto part) { return bent<Isa>(part, *bend); }, x);
  });
}

/// `values` has room for `count` vectors rounded up to four.
template <class Isa>
[[gnu::always_inline]] inline void apply_in_place(const Pointwise& f, typename Isa::Floats* values,
                                                  int64_t count) {
  for (; count % 4 != 0; ++count) values[count] = typename Isa::Floats{};
  apply<Isa>(f, values, values, count * Isa::lanes);
}

template <class Isa>
[[gnu::noinline, gnu::flatten]] void convert(const Source x, const Destination y, int64_t total) {
  for_each_four<Isa>(total, [&](int64_t index, int64_t count) {
    store_four<Isa>(load_four<Isa>(x, index, count), y, index, count);
  });
}

template <class Isa>
void unary(const Pointwise& f, const Source x, const Destination y, int64_t total) {
  if (f.function == UnaryFunction::identity) return convert<Isa>(x, y, total);
  typename Isa::Floats values[64];
  constexpr int64_t most = 64 * Isa::lanes;
  const bool are_floats = !x.encoding.quantized && !y.encoding.quantized;
  const int64_t done = are_floats ? total - total % (4 * Isa::lanes) : 0;
  if (done > 0) apply<Isa>(f, x.data, y.data, done);
  for (int64_t first = done; first < total; first += most) {
    const int64_t count = total - first < most ? total - first : most;
    const auto at_first = [&](auto own) {
      own.data += first * size_of(own.encoding);
      return own;
    };
    auto* reals = reinterpret_cast<std::byte*>(values);
    values[(count - 1) / Isa::lanes] = typename Isa::Floats{};
    convert<Isa>(at_first(x), {reals, {}}, count);
    apply_in_place<Isa>(f, values, ceil_div(count, Isa::lanes));
    convert<Isa>({reals, {}}, at_first(y), count);
  }
}

template <class Isa>
[[gnu::flatten]] void binary(BinaryFunction f, const Source a, const Source b, const Destination y,
                             int64_t total) {
  const auto only = [](const Source& x) { return x.repeats ? load_one<Isa>(x) : 0; };
  const float only_a = only(a);
  const float only_b = only(b);
  for_each_four<Isa>(total, [&](int64_t index, int64_t count) {
    const auto read = [&](const Source& x, float single) {
      return x.repeats ? formulas::splat<Reals<Isa>>(single) : load_four<Isa>(x, index, count);
    };
    Reals<Isa> left = read(a, only_a);
    const Reals<Isa> right = read(b, only_b);
    if (!formulas::with_formula<Reals<Isa>>(f,
                                            [&](auto formula) { left = formula(left, right); })) {
      left = lane_by_lane<Isa>(f, left, right);
    }
    store_four<Isa>(left, y, index, count);
  });
}

template <class Isa>
[[gnu::flatten]] void normalize(const Source x, float offset, const float* gains,
                                const float* biases, const Destination y, int64_t total) {
  for_each_four<Isa>(total, [&](int64_t index, int64_t count) {
    const auto read = [&](const auto& all) { return load_four<Isa>(all, index, count); };
    store_four<Isa>((read(x) + offset) * read(gains) + read(biases), y, index, count);
  });
}

/// A plain loop, which the compiler gives the set's own vectors.
template <class Isa>
LevelSums sum_levels(const uint16_t* levels, int64_t count) {
  LevelSums all;
  for (int64_t first = 0; first < count; first += UINT16_MAX) {
    const int64_t end = count - first < UINT16_MAX ? count : first + UINT16_MAX;
    uint32_t sum = 0;
    uint32_t high = 0;
    uint32_t low = 0;
    for (int64_t i = first; i < end; ++i) {
      const uint32_t square = uint32_t{levels[i]} * levels[i];
      sum += levels[i];
      high += square >> 16;
      low += square & UINT16_MAX;
    }
    all = {all.sum + sum, all.squares + (uint64_t{high} << 16) + low};
  }
  return all;
}

template <class Isa>
[[gnu::flatten]] void gain(const Source x, const float* gains, const float* offsets,
                           const Destination y, int64_t total) {
  for_each_four<Isa>(total, [&](int64_t index, int64_t count) {
    const auto read = [&](const auto& all) { return load_four<Isa>(all, index, count); };
    store_four_steps<Isa>(each(Isa::FloatSums::multiply_add, read(offsets), read(x), read(gains)),
                          y, index, count);
  });
}

}  // namespace edgewise::kernels::simd
