#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "base/diagnostic.h"

namespace edgewise {

inline constexpr int max_rank = 8;

/// One integer for each axis, stored inline so that inference can use it without allocating.
class PerAxis {
 public:
  using value_type = int64_t;

  PerAxis() = default;
  PerAxis(std::initializer_list<int64_t> values) : PerAxis(values.begin(), values.end()) {}
  template <class Iterator>
  PerAxis(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  static PerAxis filled(int64_t rank, int64_t value);

  int rank() const { return rank_; }
  int64_t& operator[](int64_t axis) { return values_[axis]; }
  int64_t operator[](int64_t axis) const { return values_[axis]; }
  int64_t back() const { return values_[rank_ - 1]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }
  void push_back(int64_t value);

  /// The values of the axes from `first` up to, but not including, `last`.
  PerAxis part(int64_t first, int64_t last) const { return {begin() + first, begin() + last}; }
  bool contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }
  int64_t product() const;

  /// For structured bindings: `auto [n, c, h, w] = shape.as<4>()`.
  template <int Rank>
  std::array<int64_t, Rank> as() const {
    require(rank_ == Rank, "expected ", Rank, " axes, found ", *this);
    std::array<int64_t, Rank> result{};
    std::copy_n(begin(), Rank, result.begin());
    return result;
  }

  bool operator==(const PerAxis& other) const = default;

 private:
  std::array<int64_t, max_rank> values_{};
  int rank_ = 0;
};

using Shape = PerAxis;
using Strides = PerAxis;      ///< In elements.
using Permutation = PerAxis;  ///< Axis i of the result is axis permutation[i] of the source.

/// No tensor has more elements, so products of two sizes cannot overflow.
inline constexpr int64_t max_elements = (int64_t{1} << 31) - 1;

/// Throws Invalid for a negative size or more than `max_elements`.
void check_shape(const Shape& shape);
void check_axis(int64_t axis, const Shape& shape);
void check_permutation(const Permutation& order, int rank);

Strides dense_strides(const Shape& shape);

/// NumPy's broadcasting rule.
Shape broadcast(const Shape& a, const Shape& b);
/// Strides that read a dense tensor of shape `from` as if it had the broadcast shape `to`.
Strides broadcast_strides(const Shape& from, const Shape& to);
/// `shape` with axes of size 1 put in front.
Shape with_rank(const Shape& shape, int rank);

/// The first axis whose size is not 1, or else the rank.
int first_long_axis(const Shape& shape);

Permutation identity_order(int rank);
Permutation inverse(const Permutation& order);
PerAxis permute(const PerAxis& values, const Permutation& order);

/// The position, under `strides`, of the element that is `index`-th in a dense tensor of `shape`.
int64_t offset_of(int64_t index, const Shape& shape, const Strides& strides);

/// Where a rank-4 tensor keeps its channels.
enum class Layout { nchw, nhwc };
constexpr auto names(Layout) { return std::array{"nchw", "nhwc"}; }

inline Permutation nchw_to_nhwc() { return {0, 2, 3, 1}; }
inline Permutation nhwc_to_nchw() { return {0, 3, 1, 2}; }

/// Sizes or strides of a tensor in `layout`, listed in NCHW order.
inline PerAxis as_nchw(const PerAxis& values, Layout layout) {
  return layout == Layout::nchw ? values : permute(values, nhwc_to_nchw());
}

}  // namespace edgewise
