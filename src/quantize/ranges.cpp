#include "quantize/ranges.h"

#include <cmath>
#include <limits>

#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

constexpr int steps = UINT8_MAX;

/// Sums over the bins below some bin, each weighted by its count.
struct Moments {
  double count = 0;
  double value = 0;
  double square = 0;
  double slope_square = 0;

  Moments operator-(const Moments& other) const {
    return {count - other.count, value - other.value, square - other.square,
            slope_square - other.slope_square};
  }
  /// The squared error of giving `constant` for all of them.
  double error_of(double constant) const {
    return square - 2 * constant * value + constant * constant * count;
  }
};

/// One candidate for an end of the range.
struct Bound {
  float position;
  double clipping_error;
  double slope_square_below;
};

}  // namespace

Range least_error_range(const Histogram& histogram, const Pointwise& consumer) {
  const auto f = [&](double x) -> double { return scalar::apply(consumer, static_cast<float>(x)); };
  const double width = histogram.width();
  std::vector<Moments> below(Histogram::bins + 1);
  for (int bin = 0; bin < Histogram::bins; ++bin) {
    below[bin + 1] = below[bin];
    if (histogram.count(bin) == 0) continue;
    const auto count = static_cast<double>(histogram.count(bin));
    const double x = histogram.centre(bin);
    const double value = f(x);
    const double slope = (f(x + width / 2) - f(x - width / 2)) / width;
    below[bin + 1].count += count;
    below[bin + 1].value += count * value;
    below[bin + 1].square += count * value * value;
    below[bin + 1].slope_square += count * slope * slope;
  }

  // Widest first, so that a tie clips the least.
  const auto bounds_within = [&](float extreme, bool upper) {
    constexpr int candidates = 128;
    std::vector<Bound> bounds;
    for (int i = candidates; i >= 0; --i) {
      const float position = extreme * static_cast<float>(i) / candidates;
      const double edge = (position - histogram.centre(0)) / width + 0.5;
      const Moments& lower = below[static_cast<size_t>(upper ? std::ceil(edge) : std::floor(edge))];
      const double error =
          i == candidates ? 0 : (upper ? below.back() - lower : lower).error_of(f(position));
      bounds.push_back({position, error, lower.slope_square});
    }
    return bounds;
  };
  const std::vector<Bound> lows = bounds_within(histogram.min(), false);
  const std::vector<Bound> highs = bounds_within(histogram.max(), true);

  Range best{histogram.min(), histogram.max()};
  double least = std::numeric_limits<double>::infinity();
  for (const Bound& low : lows) {
    for (const Bound& high : highs) {
      const double step = (double{high.position} - low.position) / steps;
      const double rounding = (high.slope_square_below - low.slope_square_below) * step * step / 12;
      const double error = low.clipping_error + high.clipping_error + rounding;
      if (step > 0 && error < least) {
        least = error;
        best = {low.position, high.position};
      }
    }
  }
  return best;
}

Quantization activation_quantization(Range range) {
  const double low = std::min(range.low, 0.0F);
  const double high = std::max(range.high, 0.0F);
  // A tensor that was silent in calibration gets an ordinary scale, which keeps biases in range.
  const double scale = (high - low > 1e-20 ? high - low : 1) / steps;
  return {{static_cast<float>(scale)}, static_cast<int32_t>(std::lrint(-low / scale))};
}

}  // namespace edgewise
