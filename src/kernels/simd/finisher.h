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

  /// The store must outlive it.
  Finisher(const Store& store, int64_t columns) : store_(store), columns_(columns) {
    unrolled<Vectors>([&](int v) {
      multipliers_[v] = store.multipliers != nullptr
                            ? load<Floats>(store.multipliers + v * Isa::lanes)
                            : formulas::splat<Floats>(1);
    });
    const PostOp* ops = store.ops;
    has_table_ = store.op_count > 0 && ops[0].kind == Kind::table;
    if (has_table_) {
      table_ = typename Isa::Table(reinterpret_cast<const uint8_t*>(store.operands[0]));
    }
    if (store.op_count > 1 && ops[0].kind == Kind::function && ops[1].kind == Kind::gain &&
        !store.encoding.quantized && !ops[0].result.quantized) {
      bend_ = formulas::bend_in(ops[0].function);
    }
  }

  template <class Vector>
  [[gnu::noinline, gnu::flatten]] void operator()(const Vector* sums, const RowList& rows) {
    Floats multipliers[Vectors];
    unrolled<Vectors>([&](int v) { multipliers[v] = multipliers_[v]; });
    const auto steps = [&](int row, int v) {
      return __builtin_convertvector(sums[row * Vectors + v], Floats) * multipliers[v];
    };
    if (store_.op_count == int{has_table_}) return write(steps, rows, has_table_);
    if (bend_ == nullptr) {
      has_table_ ? look_up(steps, rows.count) : settle(steps, rows.count, store_.encoding);
      return carry_on(rows, int{has_table_});
    }
    const formulas::Bend bend = *bend_;
    // A pass of its own: with the rounding, the chains would be too long to overlap.
    gain([&](int row, int v) { return bent<Isa>(steps(row, v), bend); }, rows.count, 1);
    const Encoding& gained = store_.ops[1].result;
    if (store_.op_count == 2 && gained.quantized && !gained.wide) {
      return write_bytes([this](int row, int v) { return real(row, v); }, rows, false);
    }
    carry_on(rows, 2);
  }

 private:
  using Kind = PostOp::Kind;

  /// The rows whose bytes fill a register.
  static constexpr int together = 4 / Vectors;
  static constexpr int64_t row_size = 4 / together * Isa::lanes;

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
      const float low = store_.low;
      const float high = store_.high;
      return for_each_in(rows, y.data, pitch, [&](int row, int v, std::byte* to) {
        store_steps<Isa>(formulas::clamp(steps(row, v), low, high), {to, {}}, v * Isa::lanes,
                         count_in(v));
      });
    }
    if (y.encoding.wide) {
      return for_each_in(rows, y.data, pitch, [&](int row, int v, std::byte* to) {
        if (v % 2 != 0) return;
        const int next = v + 1 < Vectors ? v + 1 : v;
        store_up_to<Isa>(Isa::to_halves(steps(row, v), steps(row, next), y.encoding.zero_point),
                         to + v * Isa::lanes * 2, (count_in(next) + (next - v) * Isa::lanes) * 2);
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
    const Source x{bytes, {true, store_.ops[0].result.scale, store_.ops[0].result.zero_point}};
    for_each(rows, [&](int row, int v) {
      real(row, v) = load_reals<Isa>(x, row * row_size + v * Isa::lanes, Isa::lanes);
    });
  }

  /// Leaves steps of the result, not real numbers.
  template <class Values>
  void gain(Values values, int rows, int op) {
    Floats gains[Vectors];
    Floats offsets[Vectors];
    unrolled<Vectors>([&](int v) {
      gains[v] = load<Floats>(store_.operands[op] + v * sizeof(Floats));
      offsets[v] = load<Floats>(store_.operands[op] + store_.ops[op].pitch + v * sizeof(Floats));
    });
    for_each(rows, [&](int row, int v) {
      real(row, v) = Isa::FloatSums::multiply_add(offsets[v], values(row, v), gains[v]);
    });
  }

  void combine(const RowList& rows, const PostOp op, const std::byte* operand) {
    const auto take = [&](int row, int v, Floats x) {
      real(row, v) = op.kind == Kind::add ? real(row, v) + x : real(row, v) * x;
    };
    if (op.repeats) {
      const auto all = formulas::splat<Floats>(load_one<Isa>({operand, op.operand}));
      return for_each(rows.count, [&](int row, int v) { take(row, v, all); });
    }
    const int64_t columns = columns_;
    with_encoding(op.operand, [&](const Encoding known) {
      for_each_in(rows, operand, op.pitch, [&](int row, int v, const std::byte* from) {
        take(row, v, load_reals<Isa>({from, known}, v * Isa::lanes, count_in(columns, v)));
      });
    });
  }

  /// What `op` has left, in the units of its result.
  auto steps_after(const PostOp& op) {
    return [this, divides = op.result.quantized && op.kind != Kind::gain, scale = op.result.scale](
               int row, int v) { return divides ? real(row, v) / scale : real(row, v); };
  }

  /// Does the post-ops from `first` on, each in a pass of its own, and stores the results.
  [[gnu::noinline, gnu::flatten]] void carry_on(const RowList& rows, int first) {
    const PostOp* ops = store_.ops;
    for (int op = first; op < store_.op_count; ++op) {
      if (op > 0 && ops[op - 1].kind != Kind::table && ops[op - 1].result.quantized) {
        settle(steps_after(ops[op - 1]), rows.count, ops[op - 1].result);
      }
      if (ops[op].kind == Kind::function) {
        apply_in_place<Isa>(ops[op].function, reals_, rows.count * Vectors);
      } else if (ops[op].kind == Kind::gain) {
        gain([this](int row, int v) { return real(row, v); }, rows.count, op);
      } else {
        combine(rows, ops[op], store_.operands[op]);
      }
    }
    write(steps_after(ops[store_.op_count - 1]), rows, false);
  }

  Floats multipliers_[Vectors];
  Floats reals_[RowList::most * Vectors];
  typename Isa::Table table_;
  const Store& store_;
  const formulas::Bend* bend_ = nullptr;
  int64_t columns_;
  bool has_table_;
};

}  // namespace edgewise::kernels::simd
