#pragma once

#include "kernels/simd/pointwise.h"

namespace edgewise::kernels::simd {

/// Which rows of a Store some sums belong to.
struct RowList {
  static constexpr int most = 16;

  int64_t first;
  const int32_t* offsets;
  int count;

  [[gnu::always_inline]] int64_t operator[](int index) const { return first + offsets[index]; }
};

inline constexpr int32_t consecutive[RowList::most] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                       8, 9, 10, 11, 12, 13, 14, 15};

/// Does what a Store says to rows of `Vectors` vectors, while they are in the first cache.
template <class Isa, int Vectors>
class Finisher {
 public:
  using Floats = typename Isa::Floats;

  Finisher(const Store& store, int64_t columns)
      : store_(store),
        columns_(columns),
        is_plain_(store.activation == nullptr && store.residual.data == nullptr) {
    unrolled<Vectors>([&](int v) {
      multipliers_[v] = store.multipliers != nullptr
                            ? load<Floats>(store.multipliers + v * Isa::lanes)
                            : formulas::splat<Floats>(1);
    });
    if (store.activation != nullptr && store.residual.data == nullptr) take_as_clamp();
    if (store.table != nullptr) table_ = typename Isa::Table(store.table);
  }

  /// `sums` can be read up to a multiple of four rows.
  template <class Vector>
  [[gnu::noinline, gnu::flatten]] void operator()(const Vector* sums, const RowList rows) {
    Floats multipliers[Vectors];
    unrolled<Vectors>([&](int v) { multipliers[v] = multipliers_[v]; });
    const auto steps = [&](int row, int v) {
      return __builtin_convertvector(sums[row * Vectors + v], Floats) * multipliers[v];
    };
    if (is_plain_) return write(steps, rows, store_.table != nullptr);
    if (store_.table != nullptr) {
      look_up(steps, rows.count);
    } else {
      settle(steps, rows.count, store_.encoding);
    }
    carry_on(rows);
  }

 private:
  /// The rows whose bytes fill a register.
  static constexpr int together = 4 / Vectors;
  static constexpr int64_t row_size = 4 / together * Isa::lanes;

  /// The commonest activations of floats need no pass of their own.
  void take_as_clamp() {
    const auto [function, alpha, beta] = *store_.activation;
    if (store_.encoding.quantized || store_.output.encoding.quantized) return;
    if (function != UnaryFunction::relu && function != UnaryFunction::clip) return;
    is_plain_ = true;
    low_ = function == UnaryFunction::clip ? alpha : 0;
    if (function == UnaryFunction::clip) high_ = beta;
  }

  int64_t count_in(int v) const { return v + 1 < Vectors ? Isa::lanes : columns_ - v * Isa::lanes; }
  Floats& real(int row, int v) { return reals_[row * Vectors + v]; }

  template <class Visit>
  static void for_each(int rows, Visit visit) {
    for (int row = 0; row < rows; ++row) unrolled<Vectors>([&](int v) { visit(row, v); });
  }

  template <class Steps>
  static typename Isa::Bytes levels(Steps steps, int row, int32_t zero) {
    const auto at = [&](int i) { return steps(row + i / Vectors % together, i % Vectors); };
    return Isa::to_levels({at(0), at(1), at(2), at(3)}, zero);
  }

  template <class Steps>
  void write(Steps steps, const RowList& rows, bool through_table) const {
    const Destination y = store_.output;
    const int64_t pitch = store_.output_pitch;
    const int64_t columns = columns_;
    if (!y.encoding.quantized) {
      return for_each(rows.count, [&, low = low_, high = high_](int row, int v) {
        const int64_t first = v * Isa::lanes;
        store_up_to<Isa>(formulas::clamp(steps(row, v), low, high),
                         y.data + rows[row] * pitch + first * word_size,
                         (v + 1 < Vectors ? Isa::lanes : columns - first) * word_size);
      });
    }
    if (y.encoding.wide) {
      return for_each(rows.count, [&](int row, int v) {
        store_steps<Isa>(steps(row, v), {y.data + rows[row] * pitch, y.encoding}, v * Isa::lanes,
                         count_in(v));
      });
    }
    const int32_t zero = (through_table ? store_.encoding : y.encoding).zero_point;
    for (int row = 0; row < rows.count; row += together) {
      auto bytes = levels(steps, row, zero);
      if (through_table) bytes = table_.lookup(bytes);
      unrolled<together>([&](auto i) {
        if (i > 0 && row + i >= rows.count) return;
        store_up_to<Isa, row_size, i * row_size>(bytes, y.data + rows[row + i] * pitch, columns);
      });
    }
  }

  /// Keeps the real numbers that `steps` stand for, once they are rounded to `encoding`.
  template <class Steps>
  void settle(Steps steps, int rows, const Encoding encoding) {
    for_each(rows, [&](int row, int v) {
      const Floats x = steps(row, v);
      real(row, v) = encoding.quantized
                         ? (biased_steps(x, encoding) - formulas::rounding_bias) * encoding.scale
                         : x;
    });
  }

  template <class Steps>
  void look_up(Steps steps, int rows) {
    std::byte bytes[RowList::most * row_size];
    for (int row = 0; row < rows; row += together) {
      store(table_.lookup(levels(steps, row, store_.encoding.zero_point)), bytes + row * row_size);
    }
    const Source x{bytes, {true, store_.activated.scale, store_.activated.zero_point}};
    for_each(rows, [&](int row, int v) {
      real(row, v) = load_reals<Isa>(x, row * row_size + v * Isa::lanes, Isa::lanes);
    });
  }

  auto steps_for(const Encoding& encoding) {
    return [this, encoding](int row, int v) {
      return encoding.quantized ? real(row, v) / encoding.scale : real(row, v);
    };
  }

  [[gnu::noinline, gnu::flatten]] void carry_on(const RowList rows) {
    if (store_.activation != nullptr) {
      apply_in_place<Isa>(*store_.activation, reals_, rows.count * Vectors);
    }
    if (store_.residual.data != nullptr) {
      if (store_.activation != nullptr && store_.activated.quantized) {
        settle(steps_for(store_.activated), rows.count, store_.activated);
      }
      const Source x = store_.residual;
      const int64_t pitch = store_.residual_pitch;
      for_each(rows.count, [&](int row, int v) {
        real(row, v) +=
            load_reals<Isa>({x.data + rows[row] * pitch, x.encoding}, v * Isa::lanes, count_in(v));
      });
    }
    if (store_.last_activation != nullptr) {
      apply_in_place<Isa>(*store_.last_activation, reals_, rows.count * Vectors);
    }
    write(steps_for(store_.output.encoding), rows, false);
  }

  Floats multipliers_[Vectors];
  Floats reals_[RowList::most * Vectors]{};
  typename Isa::Table table_{};
  Store store_;
  int64_t columns_;
  bool is_plain_;
  float low_ = -__builtin_inff();
  float high_ = __builtin_inff();
};

}  // namespace edgewise::kernels::simd
