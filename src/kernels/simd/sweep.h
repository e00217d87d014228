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

template <class Isa>
concept StacksFour = Isa::stacks_four && Isa::tile_vectors == 4;

/// The vectors of channels that a sweep takes at once: one, or all of a block.
template <class Isa, class Sums>
inline constexpr int sweep_vectors =
    Sums::operands == Operands::byte_quads&& StacksFour<Isa> ? 4 : 1;

/// Sets `words[v]` for each of those.
template <class Isa, class Sums, int Layers, bool Wide>
[[gnu::always_inline]] inline void read_words(const std::byte* from, int64_t step,
                                              typename Isa::Ints* words) {
  const auto centred = [](auto x) { return Operand<Isa, Sums>::centred(x); };
  if constexpr (sweep_vectors<Isa, Sums> == 4) {
    const auto all = Isa::template stacked_quads<Layers>(from, step, centred);
    unrolled<4>([&](int v) { words[v] = all.parts[v]; });
  } else {
    *words = centred(
        stacked<Isa, Layers, word_size / operands_per_word(Sums::operands), Wide>(from, step));
  }
}

template <class Isa, class Sums, int Layers, int Taps, int Advance, bool Wide>
[[gnu::noinline, gnu::flatten]] void add_sweep(const Strip<typename Isa::Ints>& given,
                                               const Sweep& sweep) {
  using Ints = typename Isa::Ints;
  constexpr int per_word = operands_per_word(Sums::operands);
  constexpr int all = (Layers + per_word - 1) / per_word * Taps;  // As [word][tap].
  constexpr int group = sweep_vectors<Isa, Sums>;
  const Strip<Ints> strip = given;
  const int64_t layer_step = sweep.layer_step;
  const int64_t tap_step = sweep.tap_step;
  const std::byte* first = strip.first + sweep.offset;
  for (int64_t v = 0; v < strip.vectors; v += group, first += group * Isa::lanes * (Wide ? 2 : 1)) {
    // Where vectors are missing from the group, the last one takes their place, and is stored last.
    const auto own = [&](int64_t g) { return g == 0 || g < strip.vectors ? g : strip.vectors - 1; };
    Ints weights[all][group];
    unrolled<all * group>([&](int i) {
      weights[i / group][i % group] = load<Ints>(
          strip.weights + (i / group * strip.vectors + v + own(i % group)) * sizeof(Ints));
    });
    const Ints* earlier = strip.earlier + v;
    Ints* sums = strip.sums + v;
    for (int64_t line = 0; line < strip.lines; ++line) {
      const std::byte* pixel = first + line * strip.line_step;
      Ints words[all][group];
      const auto read = [&](int tap) {
        unrolled<all / Taps>([&](auto word) {
          constexpr int left = Layers - word * per_word;
          read_words<Isa, Sums, (left < per_word ? left : per_word), Wide>(
              pixel + tap * tap_step + word * per_word * layer_step, layer_step,
              words[word * Taps + tap]);
        });
      };
      unrolled<Taps - Advance>(read);
      for (const Ints* end = sums + strip.width * strip.vectors; sums != end;
           earlier += strip.earlier_step, sums += strip.vectors, pixel += strip.step) {
        unrolled<Advance>([&](int i) { read(Taps - Advance + i); });
        Ints sum[group];
        unrolled<group>([&](int g) { sum[g] = load<Ints>(earlier + own(g)); });
        unrolled<all * group>([&](int i) {
          Ints& one = sum[i % group];
          one = Sums::multiply_add(one, words[i / group][i % group], weights[i / group][i % group]);
        });
        unrolled<group>([&](int g) { sums[own(group - 1 - g)] = sum[group - 1 - g]; });
        unrolled<(all - Advance) * group>(
            [&](int i) { words[i / group][i % group] = words[i / group + Advance][i % group]; });
      }
    }
  }
}

template <class Isa, class Sums, bool Wide>
[[gnu::always_inline]] inline void add_any_sweep(const Strip<typename Isa::Ints>& strip,
                                                 const Sweep& sweep) {
  if (sweep.layers == 3 && sweep.taps == 3) {
    return with_constant<3>(sweep.advance, [&](auto advance) {
      add_sweep<Isa, Sums, 3, 3, advance, Wide>(strip, sweep);
    });
  }
  with_constant<operands_per_word(Sums::operands)>(sweep.layers, [&](auto layers) {
    with_constant<Sweep::most_taps>(
        sweep.taps, [&](auto taps) { add_sweep<Isa, Sums, layers, taps, 1, Wide>(strip, sweep); });
  });
}

template <class Isa, class Sums>
[[gnu::noinline]] void add_sweeps(Strip<typename Isa::Ints>& strip, const Sweep* sweep,
                                  int64_t runs) {
  constexpr int per_word = operands_per_word(Sums::operands);
  for (; runs > 0; ++sweep) {
    if (per_word == 2 && sweep->wide) {
      add_any_sweep<Isa, Sums, per_word == 2>(strip, *sweep);
    } else {
      add_any_sweep<Isa, Sums, false>(strip, *sweep);
    }
    const int64_t own = ceil_div(sweep->layers, per_word) * sweep->taps;
    runs -= own;
    strip.weights += own * strip.vectors * sizeof *strip.sums;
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
