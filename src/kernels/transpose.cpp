#include "kernels/transpose.h"

#include <algorithm>

#include "kernels/simd/vectors.h"

// With 128-bit vectors, which every CPU has. Memory is the limit, so wider ones would gain little.

namespace edgewise::kernels {
namespace {

template <class Element>
class Transposer {
 public:
  explicit Transposer(const Rows& rows) : rows_(rows) {}

  void run() const {
    if (rows_.count >= lanes && rows_.length >= lanes) return by_squares();
    int64_t column = 0;
    if (rows_.count <= few && rows_.to_pitch == rows_.count * size) {
      // Each column is written with a few elements too many, which the next columns overwrite.
      for (; column + lanes + few <= rows_.length; column += lanes) zip<few>(0, column);
    }
    one_by_one(column);
  }

 private:
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Element Vector __attribute__((vector_size(16)));
  static constexpr int64_t size = sizeof(Element);
  static constexpr int lanes = 16 / size;
  static constexpr int few = 4;  ///< As an image's planes are.

  template <int First>
  static Vector interleaved(Vector a, Vector b) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * lanes)...);
    }
    (std::make_integer_sequence<int, lanes>{});
  }

  /// Turns a vector of each of `Count` rows.
  template <int Count>
  void zip(int64_t row, int64_t column) const {
    const std::byte* from = rows_.from + row * rows_.from_pitch + column * size;
    Vector x[Count];
    simd::unrolled<Count>([&](int64_t i) {
      x[i] = simd::load<Vector>(from + std::min(i, rows_.count - 1) * rows_.from_pitch);
    });
    simd::unrolled<__builtin_ctz(Count)>([&](int) {
      Vector y[Count];
      simd::unrolled<Count / 2>([&](int i) {
        y[2 * i] = interleaved<0>(x[i], x[i + Count / 2]);
        y[2 * i + 1] = interleaved<lanes / 2>(x[i], x[i + Count / 2]);
      });
      simd::unrolled<Count>([&](int i) { x[i] = y[i]; });
    });
    std::byte* to = rows_.to + column * rows_.to_pitch + row * size;
    simd::unrolled<lanes>([&](int i) {
      __builtin_memcpy(to + i * rows_.to_pitch, reinterpret_cast<std::byte*>(x) + i * Count * size,
                       Count * size);
    });
  }

  /// The last squares overlap those before. Whole cache lines are written before moving on.
  void by_squares() const {
    constexpr int64_t band = 128 / size;
    for (int64_t first = 0; first < rows_.count; first += band) {
      const int64_t end = std::min(first + band, rows_.count);
      for (int64_t column = 0; column < rows_.length; column += lanes) {
        for (int64_t row = first; row < end; row += lanes) {
          zip<lanes>(std::min(row, rows_.count - lanes), std::min(column, rows_.length - lanes));
        }
      }
    }
  }

  void one_by_one(int64_t first_column) const {
    constexpr int64_t stretch = 128;
    for (int64_t first = first_column; first < rows_.length; first += stretch) {
      const int64_t end = std::min(first + stretch, rows_.length);
      for (int64_t row = 0; row < rows_.count; ++row) {
        for (int64_t column = first; column < end; ++column) {
          __builtin_memcpy(rows_.to + column * rows_.to_pitch + row * size,
                           rows_.from + row * rows_.from_pitch + column * size, size);
        }
      }
    }
  }

  const Rows rows_;
};

template <class Element>
[[gnu::flatten]] void transpose_as(const Rows& rows) {
  Transposer<Element>(rows).run();
}

}  // namespace

void transpose(const Rows& rows, int64_t element_size) {
  if (element_size == 1) return transpose_as<uint8_t>(rows);
  if (element_size == 2) return transpose_as<uint16_t>(rows);
  if (element_size == 4) return transpose_as<uint32_t>(rows);
  transpose_as<uint64_t>(rows);
}

}  // namespace edgewise::kernels
