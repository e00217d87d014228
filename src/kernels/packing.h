#pragma once

#include <cstring>

#include "base/integers.h"
#include "kernels/kernel_set.h"

// Lays weights out as a ProductKernel reads them.

namespace edgewise::kernels {

constexpr int64_t operands_per_word(Operands operands) {
  if (operands == Operands::floats) return 1;
  return operands == Operands::int16_pairs ? 2 : 4;
}

/// A matrix of weights, divided into blocks of columns that the kernel takes in one call.
/// Each block is [run][word][column], padded with zeros to whole words and vectors.
class PackedLayout {
 public:
  struct Block {
    int64_t first_column;
    int64_t columns;
    int64_t byte_offset;
  };

  PackedLayout(const ProductKernel& kernel, int64_t runs, int64_t run_length, int64_t columns,
               int64_t max_columns)
      : per_word_(operands_per_word(kernel.operands)),
        lanes_(kernel.lanes),
        runs_(runs),
        run_length_(run_length),
        columns_(columns),
        blocks_(ceil_div(columns, max_columns)) {}

  int64_t words_per_run() const { return ceil_div(run_length_, per_word_); }
  int64_t padded_columns() const { return round_up(columns_, lanes_); }
  int64_t bytes() const { return column_bytes() * padded_columns(); }
  int64_t blocks() const { return blocks_; }

  /// Blocks are as equal as can be, because a narrow one uses the registers poorly.
  Block block(int64_t index) const {
    const auto start = [&](int64_t i) { return ceil_div(columns_, lanes_) * i / blocks_ * lanes_; };
    const int64_t end = index + 1 == blocks_ ? columns_ : start(index + 1);
    return {start(index), end - start(index), start(index) * column_bytes()};
  }

  /// Fills `bytes()` bytes with `weight(run, position, column)`, which returns the operand's type.
  template <class Weight>
  void pack(std::byte* packed, Weight weight) const {
    std::memset(packed, 0, bytes());
    for (int64_t index = 0; index < blocks_; ++index) {
      const Block b = block(index);
      const int64_t word_row_bytes = round_up(b.columns, lanes_) * word_size;
      for (int64_t run = 0; run < runs_; ++run) {
        for (int64_t position = 0; position < run_length_; ++position) {
          std::byte* to = packed + b.byte_offset +
                          (run * words_per_run() + position / per_word_) * word_row_bytes +
                          position % per_word_ * (word_size / per_word_);
          for (int64_t column = 0; column < b.columns; ++column) {
            const auto value = weight(run, position, b.first_column + column);
            std::memcpy(to + column * word_size, &value, sizeof value);
          }
        }
      }
    }
  }

 private:
  int64_t column_bytes() const { return runs_ * words_per_run() * word_size; }

  int64_t per_word_;
  int64_t lanes_;
  int64_t runs_;
  int64_t run_length_;
  int64_t columns_;
  int64_t blocks_;
};

}  // namespace edgewise::kernels
