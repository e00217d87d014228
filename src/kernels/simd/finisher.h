#pragma once

#include "kernels/simd/pointwise.h"

namespace edgewise::kernels::simd {

/// Which rows of a Store some sums belong to: lines of `width` rows that follow each other.
struct RowList {
  static constexpr int most = 32;

  int64_t first;
  int count;
  int width = most;
  int64_t line_step = 0;

  /// Calls `visit(begin, end, row)` for each line, where `row` is that of the sums at `begin`.
  template <class Visit>
  [[gnu::always_inline]] void for_each_line(Visit visit) const {
    int64_t row = first;
    for (int begin = 0; begin < count; begin += width, row += line_step) {
      visit(begin, begin + width < count ? begin + width : count, row);
    }
  }
};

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
    if (store.gains != nullptr) {
      bend_ = formulas::bend_in(*store.activation);
      store_.activation = nullptr;
    } else if (store.activation != nullptr && store.residual.data == nullptr) {
      take_as_clamp();
    }
    if (store.table != nullptr) table_ = typename Isa::Table(store.table);
  }

  template <class Vector>
  [[gnu::noinline, gnu::flatten]] void operator()(const Vector* sums, const RowList rows) {
    Floats multipliers[Vectors];
    unrolled<Vectors>([&](int v) { multipliers[v] = multipliers_[v]; });
    const auto steps = [&](int row, int v) {
      return __builtin_convertvector(sums[row * Vectors + v], Floats) * multipliers[v];
    };
    if (is_plain_) return write(steps, rows, store_.table != nullptr);
    if (bend_ != nullptr) {
      const formulas::Bend bend = *bend_;
      Floats gains[Vectors];
      Floats offsets[Vectors];
      unrolled<Vectors>([&](int v) {
        gains[v] = load<Floats>(store_.gains + v * Isa::lanes);
        offsets[v] = load<Floats>(store_.offsets + v * Isa::lanes);
      });
      const auto gained = [&](int row, int v) {
        return Isa::FloatSums::multiply_add(offsets[v], bent<Isa>(steps(row, v), bend), gains[v]);
      };
      // A pass of its own: with the rounding, the chains would be too long to overlap.
      settle(gained, rows.count, {});
      if (store_.activated.quantized && !store_.activated.wide) {
        return write_bytes([this](int row, int v) { return real(row, v); }, rows, false);
      }
    } else if (store_.table != nullptr) {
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

  static int64_t count_in(int64_t columns, int v) {
    return v + 1 < Vectors ? Isa::lanes : columns - v * Isa::lanes;
  }
  Floats& real(int row, int v) { return reals_[row * Vectors + v]; }

  template <class Visit>
  static void for_each(int rows, Visit visit) {
    for (int row = 0; row < rows; ++row) unrolled<Vectors>([&](int v) { visit(row, v); });
  }

  /// Of `Rows` rows, which is `together` or 1.
  template <int Rows, class Steps>
  static typename Isa::Bytes levels(Steps steps, int row, int32_t zero) {
    const auto at = [&](int i) { return steps(row + i / Vectors % Rows, i % Vectors); };
    return Isa::to_levels({at(0), at(1), at(2), at(3)}, zero);
  }

  /// Calls `visit(row, rows)` for as many rows as fill a register, and for the last ones singly.
  template <class Visit>
  static void for_each_register(int row, int end, Visit visit) {
    for (; row + together <= end; row += together) {
      visit(row, std::integral_constant<int, together>{});
    }
    for (; together > 1 && row < end; ++row) visit(row, std::integral_constant<int, 1>{});
  }

  /// Calls `visit(row, v, address of the row)`.
  template <class Byte, class Visit>
  static void for_each_in(const RowList& rows, Byte* data, int64_t pitch, Visit visit) {
    rows.for_each_line([&](int begin, int end, int64_t first) {
      Byte* address = data + first * pitch;
      for (int row = begin; row < end; ++row, address += pitch) {
        unrolled<Vectors>([&](int v) { visit(row, v, address); });
      }
    });
  }

  template <class Steps>
  void write(Steps steps, const RowList& rows, bool through_table) const {
    const Destination y = store_.output;
    const int64_t pitch = store_.output_pitch;
    const int64_t columns = columns_;
    const auto count_in = [=](int v) { return Finisher::count_in(columns, v); };
    if (!y.encoding.quantized) {
      const float low = low_;
      const float high = high_;
      return for_each_in(rows, y.data, pitch, [&](int row, int v, std::byte* to) {
        store_steps<Isa>(formulas::clamp(steps(row, v), low, high), {to, {}}, v * Isa::lanes,
                         count_in(v));
      });
    }
    if (y.encoding.wide) {
      return for_each_in(rows, y.data, pitch, [&](int row, int v, std::byte* to) {
        store_steps<Isa>(steps(row, v), {to, y.encoding}, v * Isa::lanes, count_in(v));
      });
    }
    write_bytes(steps, rows, through_table);
  }

  template <class Steps>
  void write_bytes(Steps steps, const RowList& rows, bool through_table) const {
    const Destination y = store_.output;
    const int64_t pitch = store_.output_pitch;
    const int64_t columns = columns_;
    const int32_t zero = (through_table ? store_.encoding : y.encoding).zero_point;
    rows.for_each_line([&](int begin, int end, int64_t first) {
      std::byte* to = y.data + first * pitch;
      for_each_register(begin, end, [&](int row, auto height) {
        auto bytes = levels<height>(steps, row, zero);
        if (through_table) bytes = table_.lookup(bytes);
        unrolled<height>([&](auto i) {
          store_up_to<Isa, row_size, i * row_size>(bytes, to, columns);
          to += pitch;
        });
      });
    });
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
    std::byte bytes[(RowList::most + together) * row_size];
    for_each_register(0, rows, [&](int row, auto height) {
      store(table_.lookup(levels<height>(steps, row, store_.encoding.zero_point)),
            bytes + row * row_size);
    });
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
      const int64_t columns = columns_;
      with_encoding(store_.residual.encoding, [&](const Encoding known) {
        for_each_in(
            rows, store_.residual.data, store_.residual_pitch,
            [&](int row, int v, const std::byte* from) {
              real(row, v) += load_reals<Isa>({from, known}, v * Isa::lanes, count_in(columns, v));
            });
      });
    }
    if (store_.last_activation != nullptr) {
      apply_in_place<Isa>(*store_.last_activation, reals_, rows.count * Vectors);
    }
    write(steps_for(store_.output.encoding), rows, false);
  }

  Floats multipliers_[Vectors];
  Floats reals_[RowList::most * Vectors];
  typename Isa::Table table_;
  Store store_;
  const formulas::Bend* bend_ = nullptr;
  int64_t columns_;
  bool is_plain_;
  float low_ = -__builtin_inff();
  float high_ = __builtin_inff();
};

}  // namespace edgewise::kernels::simd
