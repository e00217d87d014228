#pragma once

#include "kernels/simd/product.h"

// Depthwise products of integers. Their words are put together in registers, and each serves all
// taps of a sweep from there.

namespace edgewise::kernels::simd {

/// Words of `Layers` elements that lie `step` apart. Each gets `Room` bytes.
template <class Isa, int Layers, int Room, bool Wide>
[[gnu::always_inline]] inline typename Isa::Ints stacked(const std::byte* from, int64_t step) {
  if constexpr (!Wide && requires { Isa::template stacked<Layers, Room>(from, step); }) {
    return Isa::template stacked<Layers, Room>(from, step);
  } else {
    typename Isa::Ints words{};
    unrolled<Layers>([&](int layer) {
      const std::byte* own = from + layer * step;
      words |= (Wide ? Isa::widen_halves(own) : Isa::widen(own)) << layer * Room * 8;
    });
    return words;
  }
}

/// As many pixels as a Finisher takes at once, and their sums.
template <class Ints>
struct Strip {
  const std::byte* first;
  int64_t step;
  int64_t line_step;
  int64_t lines;
  int64_t width;
  int64_t vectors;
  const std::byte* weights;
  const Ints* earlier;  ///< The sums so far, which may be the same for all pixels.
  int64_t earlier_step;
  Ints* sums;
};

template <class Isa, class Sums, int Layers, int Taps, bool Wide>
[[gnu::noinline, gnu::flatten]] void add_sweep(const Strip<typename Isa::Ints>& given,
                                               const Sweep& sweep) {
  using Ints = typename Isa::Ints;
  constexpr int room = word_size / operands_per_word(Sums::operands);
  const Strip<Ints> strip = given;
  const int64_t layer_step = sweep.layer_step;
  const std::byte* first = strip.first + sweep.offset;
  for (int64_t v = 0; v < strip.vectors; ++v, first += Isa::lanes * (Wide ? 2 : 1)) {
    Ints weights[Taps];
    unrolled<Taps>([&](int tap) {
      weights[tap] = load<Ints>(strip.weights + (tap * strip.vectors + v) * sizeof(Ints));
    });
    const Ints* earlier = strip.earlier + v;
    Ints* sums = strip.sums + v;
    for (int64_t line = 0; line < strip.lines; ++line) {
      const std::byte* pixel = first + line * strip.line_step;
      Ints words[Taps];
      const auto read = [&](int tap) {
        words[tap] =
            Operand<Isa, Sums>::centred(stacked<Isa, Layers, room, Wide>(pixel, layer_step));
        pixel += strip.step;
      };
      unrolled<Taps - 1>(read);
      for (const Ints* end = sums + strip.width * strip.vectors; sums != end;
           earlier += strip.earlier_step, sums += strip.vectors) {
        read(Taps - 1);
        Ints sum = load<Ints>(earlier);
        unrolled<Taps>([&](int tap) { sum = Sums::multiply_add(sum, words[tap], weights[tap]); });
        *sums = sum;
        unrolled<Taps - 1>([&](int tap) { words[tap] = words[tap + 1]; });
      }
    }
  }
}

template <class Isa, class Sums>
[[gnu::noinline]] void add_sweeps(Strip<typename Isa::Ints>& strip, const Sweep* sweep,
                                  int64_t all_taps) {
  for (; all_taps > 0; all_taps -= sweep++->taps) {
    with_constant<operands_per_word(Sums::operands)>(sweep->layers, [&](auto layers) {
      with_constant<Sweep::most_taps>(sweep->taps, [&](auto taps) {
        if constexpr (Sums::operands == Operands::int16_pairs) {
          if (sweep->wide) return add_sweep<Isa, Sums, layers, taps, true>(strip, *sweep);
        }
        add_sweep<Isa, Sums, layers, taps, false>(strip, *sweep);
      });
    });
    strip.weights += sweep->taps * strip.vectors * sizeof *strip.sums;
    strip.earlier = strip.sums;
    strip.earlier_step = strip.vectors;
  }
}

template <class Isa, class Sums>
void sweep(const Product& p, const Sweep* sweeps) {
  using Ints = typename Isa::Ints;
  with_vectors<Isa>(p.filters.columns, [&](auto vectors) {
    Finisher<Isa, vectors> finish(p.store, p.filters.columns);
    Ints sums[RowList::most * vectors];
    const Pixels& all = p.rows;
    const int64_t height = all.count / all.width;
    const int64_t most_lines = all.width < RowList::most ? RowList::most / all.width : 1;
    for (int64_t top = 0; top < height; top += most_lines) {
      const int64_t lines = height - top < most_lines ? height - top : most_lines;
      for (int64_t left = 0; left < all.width; left += RowList::most) {
        const int64_t width = all.width - left < RowList::most ? all.width - left : RowList::most;
        Strip<Ints> strip{all.first + top * all.line_step + left * all.step,
                          all.step,
                          all.line_step,
                          lines,
                          width,
                          vectors,
                          p.filters.weights,
                          reinterpret_cast<const Ints*>(p.filters.initial),
                          0,
                          sums};
        add_sweeps<Isa, Sums>(strip, sweeps, p.filters.runs);
        finish(sums, {top * all.width + left, static_cast<int>(lines * width)});
      }
    }
  });
}

}  // namespace edgewise::kernels::simd
