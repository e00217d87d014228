#include "quantize/ranges.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

constexpr int steps = UINT8_MAX;
constexpr int middle = 128;

/// The error, after the consumer, of replacing all the values in an interval by one.
class ErrorModel {
 public:
  ErrorModel(const Histogram& histogram, const Pointwise& consumer)
      : consumer_(consumer),
        first_centre_(histogram.centre(0)),
        width_(histogram.width()),
        below_(1) {
    for (int bin = 0; bin < Histogram::bins; ++bin) {
      const auto count = static_cast<double>(histogram.count(bin));
      const double value = count > 0 ? seen(histogram.centre(bin)) : 0;
      const Moments last = below_.back();
      below_.push_back(
          {last.count + count, last.sum + count * value, last.squares + count * value * value});
    }
  }

  double error(double from, double to, double replacement) const {
    const Moments& a = below(from);
    const Moments& b = below(to);
    const double value = seen(replacement);
    return b.squares - a.squares - 2 * value * (b.sum - a.sum) +
           value * value * (b.count - a.count);
  }

 private:
  struct Moments {
    double count = 0;
    double sum = 0;
    double squares = 0;
  };

  double seen(double x) const { return scalar::apply(consumer_, static_cast<float>(x)); }

  const Moments& below(double x) const {
    return below_[static_cast<size_t>(
        std::clamp<double>((x - first_centre_) / width_ + 1, 0, Histogram::bins))];
  }

  Pointwise consumer_;
  double first_centre_;
  double width_;
  std::vector<Moments> below_;  ///< Over the bins before each bin.
};

struct Choice {
  double error = std::numeric_limits<double>::infinity();
  double least_clipping = std::numeric_limits<double>::infinity();
  int32_t zero_point = 0;
};

/// Errors are measured on the real grid, not assumed to be even over a step: most of a SiLU's
/// outputs lie within a step or two of zero, where it matters just where the levels fall.
Choice best_zero_point(const ErrorModel& model, double scale, bool symmetric) {
  const auto at = [&](double level) { return level * scale; };
  std::array<double, 2 * steps + 2> rounding_below{};  // By level, from -steps.
  for (int level = -steps; level <= steps; ++level) {
    rounding_below[steps + level + 1] =
        rounding_below[steps + level] + model.error(at(level - 0.5), at(level + 0.5), at(level));
  }
  Choice best;
  for (int zero_point = symmetric ? middle : 0; zero_point <= (symmetric ? middle : steps);
       ++zero_point) {
    const int low = -zero_point;
    const int high = steps - zero_point;
    const double clipping = model.error(-HUGE_VAL, at(low - 0.5), at(low)) +
                            model.error(at(high + 0.5), HUGE_VAL, at(high));
    const double error = clipping + rounding_below[steps + high + 1] - rounding_below[steps + low];
    best.least_clipping = std::min(best.least_clipping, clipping);
    if (error < best.error) best = {error, best.least_clipping, zero_point};
  }
  return best;
}

/// The counts by magnitude, up to the last that is not zero.
std::vector<double> magnitudes_of(const Histogram& histogram) {
  constexpr int half = Histogram::bins / 2;
  std::vector<double> counts(half);
  for (int bin = 0; bin < half; ++bin) {
    counts[bin] =
        static_cast<double>(histogram.count(half + bin) + histogram.count(half - 1 - bin));
  }
  while (!counts.empty() && counts.back() == 0) counts.pop_back();
  return counts;
}

Range within(const Histogram& histogram, size_t bins) {
  const auto limit = static_cast<float>(static_cast<double>(bins) * histogram.width());
  return {std::max(histogram.min(), -limit), std::min(histogram.max(), limit)};
}

/// Of `kept` with all `clipped` values in its last bin, from `kept` on that many levels.
double divergence(std::span<const double> kept, double clipped, size_t levels) {
  const double inside = std::accumulate(kept.begin(), kept.end(), 0.0);
  double total = 0;
  for (size_t level = 0; level < levels; ++level) {
    const size_t first = kept.size() * level / levels;
    const auto bins = kept.subspan(first, kept.size() * (level + 1) / levels - first);
    const auto used = static_cast<double>(bins.size() - std::count(bins.begin(), bins.end(), 0));
    const double spread = std::accumulate(bins.begin(), bins.end(), 0.0) / std::max(used, 1.0);
    const double q = std::max(spread, 1e-4) / std::max(inside, 1.0);
    for (const double& count : bins) {
      const double p = (count + (&count == &kept.back() ? clipped : 0)) / (inside + clipped);
      if (p > 0) total += p * std::log(p / q);
    }
  }
  return total;
}

}  // namespace

Range percentile_range(const Histogram& histogram, double percent) {
  std::vector<double> counts = magnitudes_of(histogram);
  if (counts.empty()) return {};
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const auto last = std::lower_bound(counts.begin(), counts.end(), counts.back() * percent / 100);
  return within(histogram, last - counts.begin() + 1);
}

Range entropy_range(const Histogram& histogram) {
  constexpr size_t candidates_apart = 16;
  const std::vector<double> counts = magnitudes_of(histogram);
  const size_t levels = histogram.min() < 0 && histogram.max() > 0 ? middle : steps + 1;
  size_t best = counts.size();
  double least = HUGE_VAL;
  // A spike, as at a clip's bound, makes every range that holds it look bad.
  const double most_clipped = 0.005 * std::accumulate(counts.begin(), counts.end(), 0.0);
  for (size_t bins = counts.size(); bins >= levels; bins -= candidates_apart) {
    const auto beyond = std::span(counts).subspan(bins);
    const double clipped = std::accumulate(beyond.begin(), beyond.end(), 0.0);
    if (clipped > most_clipped) break;
    const double found = divergence(std::span(counts).first(bins), clipped, levels);
    if (found >= least) continue;
    least = found;
    best = bins;
  }
  return within(histogram, best);
}

Quantization covering(Range range, bool symmetric, DType dtype) {
  const int32_t half = top_level(dtype) / 2;
  const double low = std::min(range.low, 0.0F);
  const double high = std::max(range.high, 0.0F);
  // A tensor that was silent in calibration gets an ordinary scale, which keeps biases in range.
  const auto or_one = [](double width) { return width > 1e-20 ? width : 1; };
  if (symmetric) return {{static_cast<float>(or_one(std::max(-low, high)) / half)}, half + 1};
  const double scale = or_one(high - low) / top_level(dtype);
  return {{static_cast<float>(scale)}, static_cast<int32_t>(std::lrint(-low / scale))};
}

Quantization least_error(const Histogram& histogram, const Pointwise& consumer, bool symmetric) {
  constexpr int scales_per_octave = 64;
  constexpr int octaves = 8;
  const ErrorModel model(histogram, consumer);
  Quantization best = covering({histogram.min(), histogram.max()}, symmetric);
  const double widest = best.scale();
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i <= octaves * scales_per_octave; ++i) {
    const double scale = widest * std::exp2(-static_cast<double>(i) / scales_per_octave);
    const Choice choice = best_zero_point(model, scale, symmetric);
    if (choice.least_clipping >= least) break;  // Finer scales only clip more.
    if (choice.error < least) {
      least = choice.error;
      best = {{static_cast<float>(scale)}, choice.zero_point};
    }
  }
  return best;
}

}  // namespace edgewise
