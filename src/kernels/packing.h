#pragma once

#include <cstring>

#include "base/integers.h"
#include "kernels/kernel_set.h"
#include "kernels/strided.h"

// Lays weights out as a ProductKernel reads them.

namespace edgewise::kernels {

/// The bytes of the weights for one word of input.
constexpr int64_t weight_word_size(Operands operands) {
  return operands == Operands::int16_by_int8_pairs ? 2 : word_size;
}

/// A matrix of weights, divided into blocks of columns that the kernel takes in one call.
/// Each block is [run][word][column], padded with zeros to whole words and vectors.
class PackedLayout {
 public:
  struct Block {
    int64_t first_column;
    int64_t columns;
    int64_t byte_offset;
    int64_t bytes;
  };

  PackedLayout(const ProductKernel& kernel, int64_t runs, int64_t run_length, int64_t columns)
      : per_word_(operands_per_word(kernel.operands)),
        word_bytes_(weight_word_size(kernel.operands)),
        lanes_(kernel.lanes),
        runs_(runs),
        run_length_(run_length),
        columns_(columns),
        blocks_(ceil_div(columns, kernel.max_columns)) {}

  int64_t runs() const { return runs_; }
  int64_t column_bytes() const { return runs_ * words_per_run() * word_bytes_; }
  int64_t words_per_run() const { return ceil_div(run_length_, per_word_); }
  int64_t padded_columns() const { return round_up(columns_, lanes_); }
  int64_t bytes() const { return column_bytes() * padded_columns(); }
  int64_t blocks() const { return blocks_; }

  /// Blocks are as equal as can be, because a narrow one uses the registers poorly.
  Block block(int64_t index) const {
    const auto start = [&](int64_t i) { return ceil_div(columns_, lanes_) * i / blocks_ * lanes_; };
    const int64_t end = index + 1 == blocks_ ? columns_ : start(index + 1);
    return {start(index), end - start(index), start(index) * column_bytes(),
            (start(index + 1) - start(index)) * column_bytes()};
  }

  /// Fills one block from `words`, which has `column_bytes()` for each of its padded columns.
  void pack_columns(const Block& block, const std::byte* words, std::byte* packed) const {
    const int64_t columns = round_up(block.columns, lanes_);
    const int64_t depth = runs_ * words_per_run();
    copy_strided({depth, columns}, word_bytes_, words, {1, depth}, packed + block.byte_offset,
                 {columns, 1});
  }

  /// Fills `bytes()` bytes with `weight(position, column)`, which returns the operand's type. For
  /// one run, whose weights are cheapest to get column after column.
  template <class Weight>
  void pack_rows(std::byte* packed, Weight weight) const {
    using Operand = decltype(weight(0, 0));
    constexpr int64_t per_word = word_size / sizeof(Operand);
    std::memset(packed, 0, bytes());
    for (int64_t index = 0; index < blocks_; ++index) {
      const Block b = block(index);
      auto* __restrict to = reinterpret_cast<Operand*>(packed + b.byte_offset);
      for (int64_t first = 0; first < run_length_; first += per_word) {
        // With a constant count, the compiler takes many columns at once.
        const auto interleave = [&](int64_t count) {
          for (int64_t column = 0; column < b.columns; ++column) {
            for (int64_t i = 0; i < count; ++i) {
              to[column * per_word + i] = weight(first + i, b.first_column + column);
            }
          }
        };
        first + per_word <= run_length_ ? interleave(per_word) : interleave(run_length_ - first);
        to += round_up(b.columns, lanes_) * per_word;
      }
    }
  }

 private:
  int64_t per_word_;
  int64_t word_bytes_;
  int64_t lanes_;
  int64_t runs_;
  int64_t run_length_;
  int64_t columns_;
  int64_t blocks_;
};

}  // namespace edgewise::kernels
