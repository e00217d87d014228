#include "quantize/histogram.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace edgewise {
namespace {

constexpr int middle = Histogram::bins / 2;
constexpr size_t many_values = 150'000;

/// Compares bit patterns, which vectorizes and lets no NaN slip through: as signed integers they
/// order the positive floats, and as unsigned ones the negative floats come last.
std::pair<float, float> extremes(std::span<const float> values) {
  int32_t highest = 0;
  auto lowest = std::bit_cast<uint32_t>(-0.0F);
  for (const float value : values) {
    highest = std::max(highest, std::bit_cast<int32_t>(value));
    lowest = std::max(lowest, std::bit_cast<uint32_t>(value));
  }
  return {std::bit_cast<float>(lowest), std::bit_cast<float>(highest)};
}

}  // namespace

double Histogram::width() const { return std::ldexp(1.0 / middle, exponent_); }
double Histogram::centre(int bin) const { return (bin - middle + 0.5) * width(); }

void Histogram::grow_to(int exponent) {
  if (exponent <= exponent_) return;
  const int shift = std::min(exponent - exponent_, 30);
  std::vector<uint64_t> merged(bins);
  for (int bin = 0; bin < bins; ++bin) merged[middle + ((bin - middle) >> shift)] += counts_[bin];
  counts_ = std::move(merged);
  exponent_ = exponent;
}

bool Histogram::add(std::span<const float> values) {
  const auto [low, high] = extremes(values);
  if (!std::isfinite(low) || !std::isfinite(high)) return false;
  if (low == 0 && high == 0) return true;
  min_ = std::min(min_, low);
  max_ = std::max(max_, high);
  grow_to(std::ilogb(std::max(-low, high)) + 1);

  const auto bins_per_unit = static_cast<float>(1 / width());
  // Of a large tensor, every third stretch counts three times. That is no multiple of a row.
  const int weight = values.size() > many_values ? 3 : 1;
  std::array<int32_t, 1021> indices{};
  while (!values.empty()) {
    const size_t count = std::min(values.size(), indices.size());
    int zeros = 0;
    for (size_t i = 0; i < count; ++i) {
      const float position = values[i] * bins_per_unit;
      const auto truncated = static_cast<int32_t>(position);
      indices[i] = middle + truncated - static_cast<int>(position < static_cast<float>(truncated));
      zeros += static_cast<int>(values[i] == 0);
    }
    for (size_t i = 0; i < count; ++i) counts_[indices[i]] += weight;
    counts_[middle] -= static_cast<uint64_t>(zeros * weight);
    values = values.subspan(std::min(values.size(), count * weight));
  }
  return true;
}

}  // namespace edgewise
