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
    int i = 0;
    // An exponential is one long chain, so several must be under way.
    for (; Isa::lanes > 4 && i + 4 <= count; i += 4) {
      unrolled<4>([&](int k) { values[i + k] = formula(values[i + k]); });
    }
    for (; i < count; ++i) values[i] = formula(values[i]);
  });
}

/// Some elements as real numbers in the first cache. Reading, computing and writing are passes of
/// their own, so that none has a test in its loop.
template <class Isa>
struct Reals {
  using Floats = typename Isa::Floats;
  static constexpr int64_t most = 32 * Isa::lanes;

  [[gnu::noinline, gnu::flatten]] Reals(const Source x, int64_t first, int64_t elements)
      : count(elements) {
    if (x.repeats) {
      const auto all = formulas::splat<Floats>(load_reals<Isa>(x, 0, 1)[0]);
      for (int i = 0; i < vectors(); ++i) values[i] = all;
      return;
    }
    with_encoding(x.encoding, [&](const Encoding known) {
      Floats* to = values;
      for_each_vector<Isa::lanes>(elements, [&](int64_t index, int64_t part) {
        *to++ = load_reals<Isa>({x.data, known}, first + index, part);
      });
    });
  }

  int vectors() const { return static_cast<int>(ceil_div(count, Isa::lanes)); }

  [[gnu::noinline, gnu::flatten]] void write(const Destination y, int64_t first) const {
    const Floats* from = values;
    int64_t left = count;
    for (; y.encoding.quantized && !y.encoding.wide && left >= 4 * Isa::lanes;
         left -= 4 * Isa::lanes, first += 4 * Isa::lanes, from += 4) {
      const auto at = [&](int i) { return from[i] / y.encoding.scale; };
      store(Isa::to_levels({at(0), at(1), at(2), at(3)}, y.encoding.zero_point), y.data + first);
    }
    with_encoding(y.encoding, [&](const Encoding known) {
      for_each_vector<Isa::lanes>(left, [&](int64_t index, int64_t part) {
        store_reals<Isa>(*from++, {y.data, known}, first + index, part);
      });
    });
  }

  Floats values[most / Isa::lanes];
  int64_t count;
};

/// Has `change(reals, first)` make `y` of `x`.
template <class Isa, class Change>
[[gnu::always_inline]] inline void map_reals(Source x, Destination y, int64_t total,
                                             Change change) {
  for (int64_t first = 0; first < total; first += Reals<Isa>::most) {
    Reals<Isa> reals(x, first, total - first < Reals<Isa>::most ? total - first : Reals<Isa>::most);
    change(reals, first);
    reals.write(y, first);
  }
}

template <class Isa>
[[gnu::flatten]] void unary(const Pointwise& f, Source x, Destination y, int64_t total) {
  map_reals<Isa>(x, y, total, [&](Reals<Isa>& reals, int64_t) {
    if (f.function == UnaryFunction::identity) return;
    apply_in_place<Isa>(f, reals.values, reals.vectors());
  });
}

template <class Isa>
[[gnu::flatten]] void binary(BinaryFunction f, Source a, Source b, Destination y, int64_t total) {
  using Floats = typename Isa::Floats;
  map_reals<Isa>(a, y, total, [&](Reals<Isa>& left, int64_t first) {
    const Reals<Isa> right(b, first, left.count);
    const auto map = [&](auto formula) {
      for (int i = 0; i < right.vectors(); ++i) {
        left.values[i] = formula(left.values[i], right.values[i]);
      }
    };
    if (formulas::with_formula<Floats>(f, map)) return;
    map([&](Floats own, Floats other) {
      for (int lane = 0; lane < Isa::lanes; ++lane) {
        own[lane] = scalar::apply(f, own[lane], other[lane]);
      }
      return own;
    });
  });
}

template <class Isa>
[[gnu::flatten]] void normalize(Source x, float offset, const float* gains, const float* biases,
                                Destination y, int64_t total) {
  using Floats = typename Isa::Floats;
  map_reals<Isa>(x, y, total, [&](Reals<Isa>& reals, int64_t first) {
    Floats* own = reals.values;
    for_each_vector<Isa::lanes>(reals.count, [&](int64_t index, int64_t count) {
      const auto read = [&](const float* all) {
        return load_up_to<Isa, Floats>(all + first + index, count * word_size);
      };
      *own = (*own + offset) * read(gains) + read(biases);
      ++own;
    });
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
