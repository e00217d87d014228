#include <cstring>

#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

/// Makes each output pixel from a few input pixels. The operator's `taps` are tabulated once, and
/// `Derived` has `make_row(image, y_taps, output)`.
template <class Derived, class Op>
class PixelStep : public Step {
 public:
  void run(const Call& call) const override {
    const int64_t height = std::ssize(taps_[0]);
    call.share(in_[0] * height, call.output.elements(), [&](int64_t begin, int64_t end) {
      kernels::Destination y{call.output.data() + begin * std::ssize(taps_[1]) * output_pitch_,
                             output_encoding_};
      for (int64_t row = begin; row < end; ++row) {
        const std::byte* image = call.inputs[0].data() + row / height * in_[1] * row_bytes_;
        if constexpr (std::is_same_v<Op, Resize>) {
          const int64_t at = row % height;
          if (row > begin && at > 0 && op_.keeps_scale() &&
              taps_[0][at].index[0] == taps_[0][at - 1].index[0]) {
            const int64_t bytes = std::ssize(taps_[1]) * output_pitch_;
            kernels_.copy({y.data - bytes, output_pitch_, y.data, output_pitch_,
                           std::ssize(taps_[1]), dense_pitch(call.output.type())});
            y.data += bytes;
            continue;
          }
        }
        static_cast<const Derived*>(this)->make_row(image, taps_[0][row % height], y);
        y.data += std::ssize(taps_[1]) * output_pitch_;
      }
    });
  }

 protected:
  explicit PixelStep(const Site& site)
      : kernels_(site.kernels),
        op_(*site.node.as<Op>()),
        in_(site.input(0).shape),
        input_encoding_(encoding_of(site.input(0))),
        output_encoding_(encoding_of(site.output())),
        pitch_(site.pitch(site.node.inputs[0])),
        row_bytes_(in_[2] * pitch_),
        output_pitch_(site.pitch(site.node.output)) {
    for (int axis = 0; axis < 2; ++axis) {
      for (int64_t position = 0; position < site.output().shape[1 + axis]; ++position) {
        taps_[axis].push_back(op_.taps(axis, position, in_[1 + axis]));
      }
    }
  }

  const kernels::KernelSet& kernels_;
  const Op& op_;
  Shape in_;
  kernels::Encoding input_encoding_;
  kernels::Encoding output_encoding_;
  int64_t pitch_;
  int64_t row_bytes_;
  int64_t output_pitch_;
  std::array<std::vector<typename Op::Taps>, 2> taps_;
};

class PoolStep : public PixelStep<PoolStep, Pool> {
 public:
  explicit PoolStep(const Site& site) : PixelStep(site) {
    for (const Pool::Taps& x : taps_[1]) {
      if (!runs_.empty()) {
        auto& [first, count] = runs_.back();
        if (x.count == first.count && x.divisor == first.divisor &&
            x.first == first.first + count * op_.window.x.stride) {
          ++count;
          continue;
        }
      }
      runs_.emplace_back(x, 1);
    }
  }

  void make_row(const std::byte* image, const Pool::Taps& y, kernels::Destination output) const {
    for (const auto& [x, count] : runs_) {
      const kernels::Patch patch{
          .first = {image + y.first * row_bytes_ + x.first * pitch_, input_encoding_},
          .rows = y.count,
          .columns = x.count,
          .row_bytes = op_.window.y.dilation * row_bytes_,
          .column_bytes = op_.window.x.dilation * pitch_,
          .channels = in_[3],
          .count = count,
          .step = op_.window.x.stride * pitch_,
          .output_pitch = output_pitch_,
      };
      if (op_.kind == Pooling::max) {
        kernels_.maximum(patch, output);
      } else {
        kernels_.average(patch, static_cast<float>(y.divisor * x.divisor), output);
      }
      output.data += count * output_pitch_;
    }
  }

 private:
  std::vector<std::pair<Pool::Taps, int64_t>> runs_;  ///< Of pixels whose windows are alike.
};

class ResizeStep : public PixelStep<ResizeStep, Resize> {
 public:
  explicit ResizeStep(const Site& site)
      : PixelStep(site),
        copied_bytes_(op_.keeps_scale() && site.input(0).stored_like(site.output())
                          ? dense_pitch(site.output())
                          : 0),
        repeats_(copied_bytes_ > 0 ? std::ssize(taps_[1]) / in_[2] : 0) {
    for (int64_t x = 0; repeats_ > 0 && x < std::ssize(taps_[1]); ++x) {
      if (taps_[1][x].index[0] != x / repeats_) repeats_ = 0;
    }
  }

  void make_row(const std::byte* image, const Resize::Taps& y, kernels::Destination output) const {
    for (int64_t phase = 0; phase < repeats_; ++phase) {
      kernels_.copy({image + y.index[0] * row_bytes_, pitch_, output.data + phase * output_pitch_,
                     repeats_ * output_pitch_, in_[2], copied_bytes_});
    }
    if (repeats_ > 0) return;
    for (const Resize::Taps& x : taps_[1]) {
      make_pixel(image, y, x, output);
      output.data += output_pitch_;
    }
  }

 private:
  void make_pixel(const std::byte* image, const Resize::Taps& y, const Resize::Taps& x,
                  kernels::Destination output) const {
    const auto offset = [&](int row, int column) {
      return y.index[row] * row_bytes_ + x.index[column] * pitch_;
    };
    if (copied_bytes_ > 0) {
      std::memcpy(output.data, image + offset(0, 0), copied_bytes_);
      return;
    }
    constexpr int most = Resize::Taps::most * Resize::Taps::most;
    std::array<int64_t, most> offsets;
    std::array<float, most> weights;
    int64_t taps = 0;
    for (int row = 0; row < y.count; ++row) {
      for (int column = 0; column < x.count; ++column, ++taps) {
        offsets[taps] = offset(row, column);
        weights[taps] = y.weight[row] * x.weight[column];
      }
    }
    kernels_.blend({{image, input_encoding_}, offsets.data(), weights.data(), taps, in_[3]},
                   output);
  }

  int64_t copied_bytes_;  ///< Of a pixel, if it is only copied.
  int64_t repeats_;       ///< Of each pixel in a row, if that is all there is to do.
};

}  // namespace

std::unique_ptr<Step> make_pool_step(const Site& site) { return std::make_unique<PoolStep>(site); }
std::unique_ptr<Step> make_resize_step(const Site& site) {
  if (site.node.as<Resize>()->interpolation == Interpolation::linear) {
    return make_bilinear_step(site);
  }
  return std::make_unique<ResizeStep>(site);
}

}  // namespace edgewise::runtime
