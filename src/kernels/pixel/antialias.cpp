#include "kernels/pixel/antialias.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace edgewise {

void Antialiaser::Filter::plan(Span& span, int64_t size) {
  const int64_t start = std::max<int64_t>(span.offset, 0);
  const int64_t count = std::min(span.offset + span.scaled, size) - start;
  const double step = static_cast<double>(span.original) / static_cast<double>(span.scaled);
  const double reach = std::max(step, 1.0);
  taps = std::min(static_cast<int64_t>(2 * reach) + 1, span.original);
  firsts.resize(count);
  weights.resize(count * taps);
  for (int64_t i = 0; i < count; ++i) {
    const double centre = (static_cast<double>(start + i - span.offset) + 0.5) * step - 0.5;
    firsts[i] = std::clamp<int64_t>(static_cast<int64_t>(std::floor(centre - reach)) + 1, 0,
                                    span.original - taps);
    const auto weight = [&](int64_t tap) {
      return std::max(reach - std::abs(static_cast<double>(firsts[i] + tap) - centre), 0.0);
    };
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) total += weight(tap);
    for (int64_t tap = 0; tap < taps; ++tap) {
      weights[i * taps + tap] = static_cast<float>(weight(tap) / total);
    }
  }
  span = {count, count, start};
}

void Antialiaser::sum_rows(const Frame::Component& component, int64_t y) {
  float* __restrict sums = sums_.data();
  const size_t count = sums_.size();
  std::fill_n(sums, count, 0);
  for (int64_t tap = 0; tap < down_.taps; ++tap) {
    const uint8_t* row = component.row(down_.firsts[y] + tap);
    const float weight = down_.weights[y * down_.taps + tap];
    for (size_t i = 0; i < count; ++i) sums[i] += weight * static_cast<float>(row[i]);
  }
}

Frame Antialiaser::resize(const Frame& frame, Placement& placement, ImageSize size) {
  across_.plan(placement.x, size.width);
  down_.plan(placement.y, size.height);
  const auto& components = frame.components();
  const Camera resized =
      Camera{is_yuv(frame.camera().format) ? PixelFormat::yuv444 : PixelFormat::rgb,
             frame.camera().range}
          .sized(placement.x.scaled, placement.y.scaled);
  pixels_.resize(resized.frame_bytes());
  // Components that are interleaved share one pass down the rows.
  const auto shares_rows = [](const Frame::Component& a, const Frame::Component& b) {
    return a.pitch == b.pitch && a.y_shift == b.y_shift && b.first >= a.first &&
           b.first < a.first + std::max(a.step, b.step);
  };
  std::array<int, 3> order{0, 1, 2};
  std::ranges::sort(order, std::less(), [&](int c) { return components[c].first; });
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    const Frame::Component& lead = components[*first];
    int64_t length = 0;
    for (; end != order.end() && shares_rows(lead, components[*end]); ++end) {
      const Frame::Component& own = components[*end];
      length = std::max(length, own.first - lead.first + own.column(frame.size().width - 1) + 1);
    }
    sums_.resize(length);
    for (int64_t y = 0; y < resized.height; ++y) {
      sum_rows(lead, y);
      for (const int c : std::span(first, end)) {
        const float* sums = &sums_[components[c].first - lead.first];
        for (int64_t x = 0; x < resized.width; ++x) {
          float sum = 0.5F;
          for (int64_t tap = 0; tap < across_.taps; ++tap) {
            sum += across_.weights[x * across_.taps + tap] *
                   sums[components[c].column(across_.firsts[x] + tap)];
          }
          pixels_[(y * resized.width + x) * 3 + c] = static_cast<char>(static_cast<uint8_t>(sum));
        }
      }
    }
  }
  Frame result(resized, pixels_);
  result.standard = frame.standard;
  return result;
}

}  // namespace edgewise
