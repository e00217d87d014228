#pragma once

// The usual matrices of Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity, scaled
// to integers. That of the weights is 24 times the usual one, but its last row only 6 times, so
// that they fit an int16; that of the sums makes up for the 4. So the sums come out 576 times too
// large. Stored float models depend on the order of these operations.

namespace edgewise::kernels::winograd {

inline constexpr int side = 4;  ///< Of a tile of sums.
inline constexpr int points = 36;

/// Gains at most 10 along each axis, so bytes stay within 25,500.
template <class Value, class In, class Out>
[[gnu::always_inline]] inline void transform_pixels(In in, Out out) {
  const Value x0 = in(0), x1 = in(1), x2 = in(2), x3 = in(3), x4 = in(4), x5 = in(5);
  const Value even = x4 - x2;
  const Value odd = x3 - x1;
  const Value steep_even = x4 - x2 * 4;
  const Value steep_odd = x3 - x1 * 4;
  out(0, (x0 - x2) * 4 + even);
  out(1, steep_even + steep_odd);
  out(2, steep_even - steep_odd);
  out(3, even + odd * 2);
  out(4, even - odd * 2);
  out(5, x5 - x3 - odd * 4);
}

/// Gains at most 12 along each axis, so weights stay within 18,432.
template <class Value, class In, class Out>
[[gnu::always_inline]] inline void transform_taps(In in, Out out) {
  const Value w0 = in(0), w1 = in(1), w2 = in(2);
  const Value ends = (w0 + w2) * -4;
  const Value steep_ends = w0 + w2 * 4;
  out(0, w0 * 6);
  out(1, ends - w1 * 4);
  out(2, ends + w1 * 4);
  out(3, steep_ends + w1 * 2);
  out(4, steep_ends - w1 * 2);
  out(5, w2 * 6);
}

template <class Value, class In, class Out>
[[gnu::always_inline]] inline void transform_sums(In in, Out out) {
  const Value near_even = in(1) + in(2);
  const Value near_odd = in(1) - in(2);
  const Value far_even = in(3) + in(4);
  const Value far_odd = (in(3) - in(4)) * 2;
  out(0, in(0) + near_even + far_even);
  out(1, near_odd + far_odd);
  out(2, near_even + far_even * 4);
  out(3, near_odd + (far_odd + in(5)) * 4);
}

/// Applies a transform from `From` to `To` values along both axes of a square.
template <class Value, int From, int To, class Transform, class In, class Out>
[[gnu::always_inline]] inline void along_both_axes(Transform transform, In in, Out out) {
  Value half[To][From];
#pragma GCC unroll 6
  for (int x = 0; x < From; ++x) {
    transform([&](int y) { return in(y, x); }, [&](int y, Value value) { half[y][x] = value; });
  }
#pragma GCC unroll 6
  for (int y = 0; y < To; ++y) {
    transform([&](int x) { return half[y][x]; }, [&](int x, Value value) { out(y, x, value); });
  }
}

// These read `in(y, x)`, and call `out(y, x, value)`.

template <class Value, class In, class Out>
[[gnu::always_inline]] inline void points_of_pixels(In in, Out out) {
  along_both_axes<Value, 6, 6>([](auto from, auto to) { transform_pixels<Value>(from, to); }, in,
                               out);
}

template <class Value, class In, class Out>
[[gnu::always_inline]] inline void points_of_taps(In in, Out out) {
  along_both_axes<Value, 3, 6>([](auto from, auto to) { transform_taps<Value>(from, to); }, in,
                               out);
}

template <class Value, class In, class Out>
[[gnu::always_inline]] inline void sums_of_points(In in, Out out) {
  along_both_axes<Value, 6, 4>([](auto from, auto to) { transform_sums<Value>(from, to); }, in,
                               out);
}

template <class Real>
[[gnu::always_inline]] inline Real restored(Real sum, Real bias) {
  return sum * (1.0F / 576) + bias;
}

}  // namespace edgewise::kernels::winograd
