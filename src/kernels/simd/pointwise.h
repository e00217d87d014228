#pragma once

#include "kernels/reference/scalar.h"
#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

template <class Isa>
[[gnu::always_inline]] inline typename Isa::Floats bent(typename Isa::Floats x,
                                                        const formulas::Bend& bend) {
  return formulas::bent(
      x, bend, [](auto sum, auto a, auto b) { return Isa::FloatSums::multiply_add(sum, a, b); });
}

/// Calls `use` with `f` as a callable on a vector.
template <class Isa, class Use>
[[gnu::always_inline]] inline void with_function(const Pointwise& f, Use use) {
  using Floats = typename Isa::Floats;
  if (formulas::with_formula<Floats>(f, use)) return;
  const formulas::Bend* bend = formulas::bend_in(f);
  use([&](Floats values) {
    if (bend != nullptr) return bent<Isa>(values, *bend);
    for (int lane = 0; lane < Isa::lanes; ++lane) values[lane] = scalar::apply(f, values[lane]);
    return values;
  });
}

template <class Isa>
[[gnu::noinline, gnu::flatten]] void apply_in_place(const Pointwise& f,
                                                    typename Isa::Floats* values, int count) {
  with_function<Isa>(f, [=](auto formula) {
    for (int i = 0; i < count; ++i) values[i] = formula(values[i]);
  });
}

template <class Isa>
[[gnu::flatten]] void unary(const Pointwise& f, Source x, Destination y, int64_t total) {
  with_function<Isa>(f, [=](auto formula) {
    for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
      store_reals<Isa>(formula(load_reals<Isa>(x, index, count)), y, index, count);
    });
  });
}

template <class Isa>
[[gnu::flatten]] void binary(BinaryFunction f, Source a, Source b, Destination y, int64_t total) {
  using Floats = typename Isa::Floats;
  const auto repeated = [](const Source& x) {
    return x.repeats ? formulas::splat<Floats>(load_reals<Isa>(x, 0, 1)[0]) : Floats{};
  };
  const Floats repeated_a = repeated(a);
  const Floats repeated_b = repeated(b);
  const auto map = [&](auto formula) {
    for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
      const Floats left = a.repeats ? repeated_a : load_reals<Isa>(a, index, count);
      const Floats right = b.repeats ? repeated_b : load_reals<Isa>(b, index, count);
      store_reals<Isa>(formula(left, right), y, index, count);
    });
  };
  if (!a.repeats && !b.repeats && (f == BinaryFunction::add || f == BinaryFunction::multiply)) {
    return knowing_bytes(a.encoding, b.encoding, y.encoding, [&](auto known) {
      const Source first{a.data, known(a.encoding)};
      const Source second{b.data, known(b.encoding)};
      const Destination result{y.data, known(y.encoding)};
      for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
        const Floats left = load_reals<Isa>(first, index, count);
        const Floats right = load_reals<Isa>(second, index, count);
        store_reals<Isa>(f == BinaryFunction::add ? left + right : left * right, result, index,
                         count);
      });
    });
  }
  if (formulas::with_formula<Floats>(f, map)) return;
  map([&](Floats left, Floats right) {
    for (int lane = 0; lane < Isa::lanes; ++lane) {
      left[lane] = scalar::apply(f, left[lane], right[lane]);
    }
    return left;
  });
}

template <class Isa>
[[gnu::flatten]] void normalize(Source x, float offset, const float* gains, const float* biases,
                                Destination y, int64_t total) {
  using Floats = typename Isa::Floats;
  for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
    const auto gain = load_up_to<Isa, Floats>(gains + index, count * word_size);
    const auto bias = load_up_to<Isa, Floats>(biases + index, count * word_size);
    store_reals<Isa>((load_reals<Isa>(x, index, count) + offset) * gain + bias, y, index, count);
  });
}

template <class Isa>
[[gnu::flatten]] void gain(Source x, const float* gains, const float* offsets, Destination y,
                           int64_t total) {
  using Floats = typename Isa::Floats;
  for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
    const auto read = [&](const float* all) {
      return load_up_to<Isa, Floats>(all + index, count * word_size);
    };
    store_steps<Isa>(
        Isa::FloatSums::multiply_add(read(offsets), load_reals<Isa>(x, index, count), read(gains)),
        y, index, count);
  });
}

}  // namespace edgewise::kernels::simd
