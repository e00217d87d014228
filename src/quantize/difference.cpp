#include "quantize/difference.h"

#include <algorithm>
#include <cmath>

namespace edgewise {
namespace {

constexpr double least_ratio = 1e-20;

}  // namespace

void Difference::add(double found, double expected) {
  if (!std::isfinite(expected)) return;
  const double difference = found - expected;
  signal += expected * expected;
  noise += difference * difference;
  product += found * expected;
  largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, std::abs(difference));
}

void Difference::add(std::span<const float> found, std::span<const float> expected) {
  for (size_t i = 0; i < expected.size(); ++i) add(found[i], expected[i]);
}

void Difference::merge(const Difference& other) {
  signal += other.signal;
  noise += other.noise;
  product += other.product;
  largest = std::max(largest, other.largest);
}

double Difference::ratio() const {
  if (noise == 0) return least_ratio;
  return std::fmax(std::fmin(noise / signal, 1 / least_ratio), least_ratio);
}

double Difference::snr_db() const { return decibels(ratio()); }

double Difference::cosine() const {
  if (noise == 0) return 1;
  const double cosine = product / std::sqrt(signal * (noise + 2 * product - signal));
  return std::isfinite(cosine) ? std::clamp(cosine, -1.0, 1.0) : 0;
}

double distortion_of(std::span<const Difference> parts) {
  double mean = least_ratio;
  for (const Difference& part : parts) mean += part.ratio() / static_cast<double>(parts.size());
  return mean;
}

double decibels(double distortion) { return -10 * std::log10(distortion); }

}  // namespace edgewise
