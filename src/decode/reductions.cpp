#include "decode/reductions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace edgewise {
namespace {

constexpr size_t lane_count = 16;
using Lanes = std::array<float, lane_count>;

Lanes reduced(std::span<const float> values, float start, auto combine) {
  Lanes lanes{};
  lanes.fill(start);
  size_t at = 0;
  for (; at + lane_count <= values.size(); at += lane_count) {
#pragma GCC unroll 1  // Unrolled first, it would stay scalar.
    for (size_t i = 0; i < lane_count; ++i) lanes[i] = combine(lanes[i], values[at + i]);
  }
  for (; at < values.size(); ++at) lanes[0] = combine(lanes[0], values[at]);
  return lanes;
}

}  // namespace

float least_of(std::span<const float> values) {
  return std::ranges::min(
      reduced(values, HUGE_VALF, [](float a, float b) { return b < a ? b : a; }));
}

float peak_of(std::span<const float> values) {
  return std::ranges::max(
      reduced(values, -HUGE_VALF, [](float a, float b) { return b > a ? b : a; }));
}

float sum_of(std::span<const float> values) {
  const Lanes lanes = reduced(values, 0, std::plus());
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

int64_t sum_of(std::span<const uint8_t> values) {
  constexpr size_t block = 256;  // Its sum fits 16 bits.
  int64_t total = 0;
  for (size_t at = 0; at < values.size(); at += block) {
    uint16_t own = 0;
    for (const uint8_t value : values.subspan(at, std::min(block, values.size() - at))) {
      own += value;
    }
    total += own;
  }
  return total;
}

}  // namespace edgewise
