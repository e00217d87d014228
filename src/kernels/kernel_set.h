#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/functions.h"
#include "kernels/winograd_transforms.h"

// The boundary between portable code and code built for one instruction set. It is plain data on
// purpose: an inline function shared across it could be linked in from the wrong side.

namespace edgewise::kernels {

/// Real numbers in memory: floats, or unsigned integers with a scale and a zero point.
struct Encoding {
  bool quantized = false;
  float scale = 1;
  int32_t zero_point = 0;
  bool wide = false;  ///< The integers have 16 bits, not 8.

  [[gnu::always_inline]] bool operator==(const Encoding&) const = default;
};

[[gnu::always_inline]] constexpr int64_t size_of(const Encoding& encoding) {
  if (!encoding.quantized) return sizeof(float);
  return encoding.wide ? 2 : 1;
}

struct Source {
  const std::byte* data = nullptr;
  Encoding encoding;
  bool repeats = false;  ///< One element stands for all. Only `binary` takes such a source.
};

struct Destination {
  std::byte* data = nullptr;
  Encoding encoding;
};

/// Products read their inputs in 32-bit words: one float, two int16 or four 8-bit integers.
inline constexpr int64_t word_size = 4;

/// Something that a product does to its results before it stores them.
struct PostOp {
  enum class Kind {
    function,
    table,  ///< From 8 bits to 8 bits, and only as the first. Its operand is the 256 entries.
    gain,   ///< Its operand is whole vectors of gains, to the units of `result`, then of offsets.
    add,
    multiply
  };

  Kind kind = Kind::function;
  Pointwise function = {};
  Encoding operand = {};
  bool repeats = false;  ///< One element of the operand stands for all.
  int64_t pitch =
      0;  ///< The bytes from one row of the operand to the next, or from gains to offsets.
  Encoding result = {};
};

/// What becomes of finished sums on their way to memory. The pointers are those of the first row
/// and column.
struct Store {
  static constexpr int most_ops = 5;

  const float* multipliers = nullptr;  ///< From an integer sum to the units of `encoding`.
  Encoding encoding;
  const PostOp* ops = nullptr;
  int op_count = 0;
  const std::byte* operands[most_ops] = {};  ///< One may be the output's memory.
  float low = -__builtin_inff();             ///< A float output is clamped last.
  float high = __builtin_inff();
  Destination output;
  int64_t output_pitch = 0;
};

/// The weights of a block of columns, and the words of a row that they multiply: `runs` stretches
/// of memory, each at its offset from the row's start. Columns are padded to whole vectors.
struct Filters {
  const std::byte* weights = nullptr;  ///< [run][word][column]
  const std::byte* initial = nullptr;  ///< A word for each column, which its sums start from.
  /// For a wide product, the sums start from 65536 times this more, and `initial` is below that.
  const std::byte* initial_high = nullptr;
  const int64_t* run_offsets = nullptr;
  int64_t runs = 0;
  int64_t words_per_run = 0;
  int64_t columns = 0;
  int64_t upcoming_bytes = 0;  ///< Of the weights right after these, to be fetched meanwhile.

  static constexpr int64_t slack = 64;  ///< So many bytes after the weights may be read.
};

/// Pixels in lines of `width`. Steps are in bytes.
struct Pixels {
  const std::byte* first = nullptr;
  int64_t count = 0;
  int64_t step = 0;
  int64_t width = INT64_MAX;
  int64_t line_step = 0;
};

/// Sums of products, with a row for each pixel and a column for each filter.
struct Product {
  Pixels rows;
  Filters filters;
  Store store;
  /// If set, one is added to each row's integer sums. A split product has one for each plane.
  const int32_t* row_terms = nullptr;
  int64_t low_plane = 0;  ///< For a split product: from the inputs' high bytes to their low ones.
};

/// A pass of a depthwise layer along its lines of pixels. A channel has no neighbours to share a
/// word with, so words are made of the `layers` of elements that lie above each other. Each serves
/// several `taps`: at one pixel, and at those before it.
struct Sweep {
  static constexpr int most_taps = 5;

  int64_t offset = 0;  ///< From a pixel to the first element of its first tap.
  int64_t layer_step = 0;
  int64_t tap_step = 0;
  int layers = 0;  ///< As many as a word holds, at most. Or three, with three taps.
  int taps = 0;
  int advance = 1;  ///< The taps that the next pixel does not share. More only for three by three.
  bool wide = false;  ///< The elements are int16, not bytes.
};

enum class Operands {
  floats,
  int16_pairs,
  int16_by_int8_pairs,  ///< The weights are widened as they are read.
  byte_quads
};

[[gnu::always_inline]] constexpr int64_t operands_per_word(Operands operands) {
  if (operands == Operands::floats) return 1;
  return operands == Operands::byte_quads ? 4 : 2;
}

struct ProductKernel {
  /// Every column multiplies the same input words. Takes at most `max_columns` columns.
  void (*dense)(const Product&) = nullptr;
  /// Column c multiplies word c of each run. May read a vector past the last column. For floats
  /// and wide sums.
  void (*depthwise)(const Product&) = nullptr;
  /// The same for other integers, with a run for each word of each of the sweeps' taps. Takes whole
  /// lines.
  void (*sweep)(const Product&, const Sweep* sweeps) = nullptr;
  /// Multiplies in registers only, to show the CPU's peak. Returns its count of multiply-adds.
  int64_t (*exercise)(int64_t rounds) = nullptr;
  Operands operands = Operands::floats;
  int64_t lanes = 0;
  int64_t max_columns = 0;
  int32_t centre = 0;        ///< What the kernel takes off each input byte.
  bool takes_lowest = true;  ///< Whether a weight may be -128.
  float cost = 1;            ///< The time for a vector of words, in fused multiply-adds.
};

/// Winograd's F(4x4, 3x3): a tile of 6x6 pixels gives 4x4 sums by 36 products for each
/// channel, where the direct form takes 144. Integers wrap, so their sum is exact if it lies within
/// `sum_limit` before its initial value is added.
namespace winograd {

inline constexpr int64_t sum_limit = int64_t{1} << 25;
/// Bytes after each point's weights. Without them, all 36 could fall into one set of the cache.
inline constexpr int64_t gap = 64;

/// Transformed inputs, as [tile][point][channel] int16 or floats, for an image of `height` by
/// `width` sums.
struct Tiles {
  std::byte* data = nullptr;
  int64_t point_bytes = 0;  ///< Whole vectors.
  int64_t height = 0;
  int64_t width = 0;
};

struct Kernel {
  /// `image` is uint8 or floats, padded to whole tiles. May read a vector past its last pixel.
  void (*transform_input)(const Pixels& image, const Tiles& tiles) = nullptr;
  /// From nine runs to 36: of floats, or from int8 pairs to int16 pairs.
  void (*transform_weights)(const Filters& filters, std::byte* transformed) = nullptr;
  /// Takes transformed weights. The store has a row for each pixel.
  void (*multiply)(const Tiles& tiles, const Filters& filters, const Store& store) = nullptr;
};

}  // namespace winograd

/// Rows of `length` elements, to be carried from one place to another.
struct Rows {
  const std::byte* from = nullptr;
  int64_t from_pitch = 0;
  std::byte* to = nullptr;
  int64_t to_pitch = 0;
  int64_t count = 0;
  int64_t length = 0;
};

/// A rectangle of pixels of `channels` elements each, and `count` such beside each other.
struct Patch {
  Source first;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_bytes = 0;
  int64_t column_bytes = 0;
  int64_t channels = 0;
  int64_t count = 1;
  int64_t step = 0;
  int64_t output_pitch = 0;
};

/// How each 16 bytes of a row are put together: from `pieces` windows of 16 bytes, each with a
/// mask that has the index of a byte or 0x80. The last 16 end with the row.
struct Picks {
  static constexpr int64_t size = 16;

  const int64_t* windows = nullptr;
  const uint8_t* masks = nullptr;
  int64_t pieces = 0;
};

struct LevelSums {
  uint64_t sum = 0;
  uint64_t squares = 0;
};

/// Pixels to be added up, each times its weight.
struct Blend {
  Source image;
  const int64_t* offsets = nullptr;
  const float* weights = nullptr;
  int64_t taps = 0;
  int64_t channels = 0;
};

/// A row of a bilinear resize, from the rows above and below it. Each of those is floats: first the
/// left neighbour of every element, then the right one. So are the `shares` of both.
struct RowBlend {
  const float* upper = nullptr;
  const float* lower = nullptr;
  const float* shares = nullptr;
  float upper_share = 0;
  float lower_share = 0;
  int64_t length = 0;
};

/// A row of a model's input from a frame's bytes: each component is blended and rounded, and
/// each channel is `(clamped and rounded matrix product - mean) / deviation`.
struct PixelRow {
  static constexpr int64_t group = 16;
  /// Where in a row each pixel has a byte. With `pieces`, those of a group of pixels also lie in so
  /// many times 16 bytes from its window on, and a mask for each piece picks them, or has 0x80.
  struct Columns {
    const int32_t* offsets = nullptr;
    const int32_t* windows = nullptr;
    const uint8_t* masks = nullptr;
    int64_t pieces = 0;
  };
  /// Two rows of a frame, which may be the same, and the two sides of each pixel in them.
  struct Component {
    const uint8_t* upper = nullptr;
    const uint8_t* lower = nullptr;
    Columns left = {};
    Columns right = {};
  };
  Component components[3];
  const float* across = nullptr;  ///< The share of each pixel's right side; null if all are 0.
  float down = 0;
  int64_t count = 0;
  int channels = 0;
  float matrix[3][4] = {};
  float mean[3] = {};
  float deviation[3] = {};
  float* output = nullptr;
  uint8_t* bytes = nullptr;  ///< If set, it gets the pixels, and `output` nothing.
  Encoding levels;           ///< Unless it quantizes, `bytes` are not normalized.
  int64_t channel_step = 0;  ///< In elements.
  int64_t pixel_step = 0;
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
  /// The same as two of `int8_product`, for uint16 inputs that are split into planes of bytes. It
  /// has no function unless that is faster.
  ProductKernel split_product;
  winograd::Kernel winograd;
  winograd::Kernel float_winograd;
  void (*copy)(const Rows& bytes) = nullptr;
  void (*widen)(const Rows& bytes) = nullptr;  ///< To int16.
  /// From uint16 to int16 around 32768, in elements of two or four bytes.
  void (*centre)(const Rows& levels, int64_t element_bytes) = nullptr;
  void (*split)(const Rows& levels, int64_t low_plane) = nullptr;
  void (*pick)(const Picks& picks, const Rows& bytes) = nullptr;
  LevelSums (*sum_levels)(const uint16_t* levels, int64_t count) = nullptr;
  /// Gives each level the table's entry for how far it lies below the highest, up to `last`.
  /// Returns their sum.
  int64_t (*look_below_peak)(const uint16_t* table, uint16_t last, const uint16_t* levels,
                             uint16_t* entries, int64_t count) = nullptr;
  void (*lookup)(const uint8_t* table, const Rows& bytes) = nullptr;
  /// `(x + offset) * gains + biases`.
  void (*normalize)(Source x, float offset, const float* gains, const float* biases, Destination y,
                    int64_t count) = nullptr;
  /// `x * gains + offsets`, rounded once, in the units of `y`.
  void (*gain)(Source x, const float* gains, const float* offsets, Destination y,
               int64_t count) = nullptr;
  void (*softmax)(const Rows& floats) = nullptr;  ///< Of each column.
  void (*unary)(const Pointwise& f, Source x, Destination y, int64_t count) = nullptr;
  void (*binary)(BinaryFunction f, Source a, Source b, Destination y, int64_t count) = nullptr;
  void (*maximum)(const Patch& patch, Destination y) = nullptr;
  void (*average)(const Patch& patch, float divisor, Destination y) = nullptr;
  void (*blend)(const Blend& blend, Destination y) = nullptr;
  void (*blend_rows)(const RowBlend& rows, Destination y) = nullptr;
  void (*convert_pixels)(const PixelRow& row) = nullptr;
};

extern const KernelSet portable_kernels;
extern const KernelSet avx2_kernels;
extern const KernelSet avx_vnni_kernels;
extern const KernelSet avx512_kernels;
extern const KernelSet avx512_vnni_kernels;
extern const KernelSet avx512_vbmi_kernels;
extern const KernelSet neon_kernels;
extern const KernelSet neon_dotprod_kernels;
extern const KernelSet neon_in_order_kernels;
extern const KernelSet neon_i8mm_kernels;

}  // namespace edgewise::kernels
