#include "ir/ops/roi_align.h"

#include "ir/ops/resize.h"

namespace edgewise {
namespace {

/// Along one side of a bin. It bounds the time that a wild region can take.
constexpr float max_samples = 4096;

/// One axis of a region.
class Side {
 public:
  Side(const RoiAlign& op, float from, float to, int32_t bins, int64_t pixels) : pixels_(pixels) {
    const float offset = op.half_pixel ? 0.5F : 0;
    start_ = from * op.scale - offset;
    const float length = to * op.scale - offset - start_;
    bin_ = (op.half_pixel ? length : std::max(length, 1.0F)) / static_cast<float>(bins);
    const float count = op.samples > 0 ? static_cast<float>(op.samples) : std::ceil(bin_);
    require(count <= max_samples, "a region from ", from, " to ", to, " needs too many samples");
    samples_ = static_cast<int64_t>(std::max(count, 0.0F));
  }

  int64_t samples() const { return samples_; }

  /// Both weights are zero for a sample more than a pixel outside.
  Resize::Taps taps(int64_t bin, int64_t sample) const {
    const auto size = static_cast<float>(pixels_);
    float x = start_ + static_cast<float>(bin) * bin_ +
              (static_cast<float>(sample) + 0.5F) * bin_ / static_cast<float>(samples_);
    if (std::isnan(x) || x < -1 || x > size) return {.count = 2};
    x = std::clamp(x, 0.0F, size - 1);
    const int64_t low = std::min(static_cast<int64_t>(x), pixels_ - 1);
    const float fraction = x - std::floor(x);
    return {2, {low, std::min(low + 1, pixels_ - 1)}, {1 - fraction, fraction}};
  }

 private:
  int64_t pixels_;
  int64_t samples_ = 0;
  float start_ = 0;
  float bin_ = 0;
};

float largest_tap(const float* plane, int64_t width, const Resize::Taps& y, const Resize::Taps& x) {
  float best = -HUGE_VALF;
  for (const int row : {0, 1}) {
    for (const int column : {0, 1}) {
      const float weight = y.weight[row] * x.weight[column];
      best = std::max(best, plane[y.index[row] * width + x.index[column]] * weight);
    }
  }
  return best;
}

}  // namespace

Type RoiAlign::infer(Types in) const {
  require_float(in[0]);
  require_float(in[1]);
  require_indices(in[2]);
  const auto [n, channels, height, width] = in[0].shape.as<4>();
  const int64_t regions = in[2].elements();
  require(in[1].shape == Shape{regions, 4}, "regions of shape ", in[1].shape, " do not fit ",
          regions, " image indices");
  require(height > 0 && width > 0 && rows > 0 && columns > 0 && samples >= 0,
          "sizes must be positive");
  return Type::float32({regions, channels, rows, columns});
}

void RoiAlign::evaluate(Inputs in, View output) const {
  const auto [n, channels, height, width] = in[0].shape().as<4>();
  const int64_t bins = int64_t{rows} * columns;
  for (int64_t i = 0; i < output.elements(); ++i) {
    const int64_t region = i / bins / channels;
    const float* box = in[1].as<float>() + 4 * region;
    const int64_t image = checked_index(in[2].as<int64_t>()[region], n);
    const float* plane =
        in[0].as<float>() + (image * channels + i / bins % channels) * height * width;
    const Side across(*this, box[0], box[2], columns, width);
    const Side down(*this, box[1], box[3], rows, height);
    const int64_t count = down.samples() * across.samples();
    float result = pooling == Pooling::max && count > 0 ? -HUGE_VALF : 0;
    for (int64_t sample = 0; sample < count; ++sample) {
      const Resize::Taps y = down.taps(i / columns % rows, sample / across.samples());
      const Resize::Taps x = across.taps(i % columns, sample % across.samples());
      result = pooling == Pooling::max ? std::max(result, largest_tap(plane, width, y, x))
                                       : result + Resize::blend(plane, width, y, x);
    }
    if (pooling == Pooling::average && count > 0) result /= static_cast<float>(count);
    output.as<float>()[i] = result;
  }
}

}  // namespace edgewise
