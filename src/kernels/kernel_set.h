#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/functions.h"

// The boundary between portable code and code built for one instruction set. It is plain data on
// purpose: an inline function shared across it could be linked in from the wrong side.

namespace edgewise::kernels {

/// Real numbers in memory: floats, or unsigned integers with a scale and a zero point.
struct Encoding {
  bool quantized = false;
  float scale = 1;
  int32_t zero_point = 0;
  bool wide = false;  ///< The integers have 16 bits, not 8.
};

struct Source {
  const std::byte* data = nullptr;
  Encoding encoding;
  bool repeats = false;  ///< One element stands for all. Only `binary` takes such a source.
};

struct Destination {
  std::byte* data = nullptr;
  Encoding encoding;
};

/// Products read both operands in 32-bit words: one float, two int16 or four 8-bit integers.
inline constexpr int64_t word_size = 4;

/// A block of sums of products: `rows` output pixels by `columns` output channels.
/// A row's input is `runs` stretches of memory, at `input + row_offsets[row] + run_offsets[run]`.
struct Product {
  const std::byte* input = nullptr;
  const int64_t* row_offsets = nullptr;
  int64_t rows = 0;
  const int64_t* run_offsets = nullptr;
  int64_t runs = 0;
  int64_t words_per_run = 0;
  int64_t columns = 0;
  /// The next three hold a word for each column, padded to whole vectors.
  const std::byte* weights = nullptr;  ///< [run][word][column]
  const std::byte* initial = nullptr;  ///< What the sums start from.
  const float* multipliers = nullptr;  ///< From an integer sum to the output's units.
  /// For a wide product, the sums start from 65536 times this more, and `initial` is below that.
  const std::byte* initial_high = nullptr;
  Destination output;
  int64_t output_row_bytes = 0;
};

enum class Operands { floats, int16_pairs, byte_quads };

struct ProductKernel {
  /// Every column multiplies the same input words. Takes at most `max_columns` columns.
  void (*dense)(const Product&) = nullptr;
  /// Column c multiplies word c of each run. May read a vector past the last column.
  void (*depthwise)(const Product&) = nullptr;
  Operands operands = Operands::floats;
  int64_t lanes = 0;
  int64_t max_columns = 0;
};

/// A rectangle of pixels of `channels` elements each.
struct Patch {
  Source first;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_bytes = 0;
  int64_t column_bytes = 0;
  int64_t channels = 0;
};

/// Pixels to be added up, each times its weight.
struct Blend {
  Source image;
  const int64_t* offsets = nullptr;
  const float* weights = nullptr;
  int64_t taps = 0;
  int64_t channels = 0;
};

/// All kernels for one instruction set. Every set gives the same bits.
struct KernelSet {
  const char* name = nullptr;
  ProductKernel float_product;
  ProductKernel int16_product;  ///< For operands of nine bits: two activations less their zeros.
  ProductKernel int8_product;   ///< The fastest exact product of uint8 inputs and int8 weights.
  /// As that, for weights whose neighbours in a word's halves never add up to more than 128.
  ProductKernel pair_safe_product;
  ProductKernel wide_product;  ///< For int16 inputs and weights of nine bits; it cannot overflow.
  /// `(x + offset) * gains + biases`.
  void (*normalize)(Source x, float offset, const float* gains, const float* biases, Destination y,
                    int64_t count) = nullptr;
  void (*unary)(const Pointwise& f, Source x, Destination y, int64_t count) = nullptr;
  void (*binary)(BinaryFunction f, Source a, Source b, Destination y, int64_t count) = nullptr;
  void (*lookup)(const uint8_t* table, const uint8_t* x, uint8_t* y, int64_t count) = nullptr;
  void (*maximum)(const Patch& patch, Destination y) = nullptr;
  void (*average)(const Patch& patch, float divisor, Destination y) = nullptr;
  void (*blend)(const Blend& blend, Destination y) = nullptr;
};

extern const KernelSet portable_kernels;
extern const KernelSet avx2_kernels;
extern const KernelSet avx512_vnni_kernels;

}  // namespace edgewise::kernels
