#pragma once

#include "kernels/reference/scalar.h"
#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

template <class Isa>
[[gnu::flatten]] void unary(const Pointwise& f, Source x, Destination y, int64_t total) {
  using Floats = typename Isa::Floats;
  const auto map = [&](auto formula) {
    for_each_vector<Isa::lanes>(total, [=](int64_t index, int64_t count) {
      store_reals<Isa>(formula(load_reals<Isa>(x, index, count)), y, index, count);
    });
  };
  if (formulas::with_formula<Floats>(f, map)) return;
  map([&](Floats values) {
    for (int lane = 0; lane < Isa::lanes; ++lane) values[lane] = scalar::apply(f, values[lane]);
    return values;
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
    const auto gain = load<Floats>(gains + index, count * word_size);
    const auto bias = load<Floats>(biases + index, count * word_size);
    store_reals<Isa>((load_reals<Isa>(x, index, count) + offset) * gain + bias, y, index, count);
  });
}

template <class Isa>
[[gnu::flatten]] void lookup(const uint8_t* entries, const uint8_t* x, uint8_t* y, int64_t total) {
  using Bytes = typename Isa::Bytes;
  const typename Isa::Table table(entries);
  for_each_vector<sizeof(Bytes)>(total, [&](int64_t index, int64_t count) {
    store(table.lookup(load<Bytes>(x + index, count)), y + index, count);
  });
}

}  // namespace edgewise::kernels::simd
