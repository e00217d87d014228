#include <cstring>

#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// Spreads each input row once to the output's width, so that whole rows blend in vectors, however
/// few the channels are.
class BilinearStep : public Step {
 public:
  explicit BilinearStep(const Site& site)
      : kernels_(site.kernels),
        in_(site.input(0).shape),
        out_(site.output().shape),
        input_encoding_(encoding_of(site.input(0))),
        output_encoding_(encoding_of(site.output())),
        pitch_(site.pitch(site.node.inputs[0])),
        output_pitch_(site.pitch(site.node.output)),
        is_dense_(pitch_ == dense_pitch(site.input(0))),
        pixel_bytes_(dense_pitch(site.output())),
        length_(out_[2] * out_[3]) {
    const Resize& op = *site.node.as<Resize>();
    for (int64_t y = 0; y < out_[1]; ++y) rows_.push_back(op.taps(0, y, in_[1]));
    for (const int side : {0, 1}) {
      for (int64_t x = 0; x < out_[2]; ++x) {
        const Resize::Taps taps = op.taps(1, x, in_[2]);
        sources_.push_back(static_cast<int32_t>(taps.index[side] * in_[3]));
        shares_.insert(shares_.end(), out_[3], taps.weight[side]);
      }
    }
  }

  int64_t scratch_bytes() const override {
    return (2 * spread_size() + line_size() + length_) * word_size;
  }

  void run(const Call& call) const override {
    call.share(out_[0] * out_[1], call.output.elements(),
               [&](int64_t begin, int64_t end, int thread) {
                 blend(call, begin, end, reinterpret_cast<float*>(call.scratch_of(thread)));
               });
  }

 private:
  static constexpr int64_t piece = 8;  ///< The floats that are copied at once.

  int64_t spread_size() const { return 2 * length_ + piece; }
  int64_t line_size() const { return in_[2] * in_[3] + piece; }

  void spread(const std::byte* row, float* line, float* to) const {
    const int64_t channels = in_[3];
    const int64_t together = is_dense_ ? in_[2] : 1;
    for (int64_t x = 0; x < in_[2]; x += together) {
      kernels_.unary({}, {row + x * pitch_, input_encoding_},
                     {reinterpret_cast<std::byte*>(line + x * channels), {}}, together * channels);
    }
    if (channels == 1) {
      return void(std::ranges::transform(sources_, to, [line](int32_t at) { return line[at]; }));
    }
    for (const int32_t source : sources_) {
      for (int64_t c = 0; c < channels; c += piece) {
        std::memcpy(to + c, line + source + c, piece * word_size);
      }
      to += channels;
    }
  }

  void blend(const Call& call, int64_t begin, int64_t end, float* scratch) const {
    float* line = scratch + 2 * spread_size();
    auto* packed = reinterpret_cast<std::byte*>(line + line_size());
    std::array<int64_t, 2> held{-1, -1};
    const auto spread_of = [&](int64_t row) {
      float* own = scratch + row % 2 * spread_size();
      if (std::exchange(held[row % 2], row) != row) {
        spread(call.inputs[0].data() + row * in_[2] * pitch_, line, own);
      }
      return own;
    };
    for (int64_t row = begin; row < end; ++row) {
      const Resize::Taps& y = rows_[row % out_[1]];
      const int64_t top = row / out_[1] * in_[1];
      std::byte* to = call.output.data() + row * out_[2] * output_pitch_;
      const bool has_gaps = output_pitch_ != pixel_bytes_;
      kernels_.blend_rows({spread_of(top + y.index[0]), spread_of(top + y.index[1]), shares_.data(),
                           y.weight[0], y.weight[1], length_},
                          {has_gaps ? packed : to, output_encoding_});
      if (has_gaps) kernels_.copy({packed, pixel_bytes_, to, output_pitch_, out_[2], pixel_bytes_});
    }
  }

  const kernels::KernelSet& kernels_;
  Shape in_;
  Shape out_;
  kernels::Encoding input_encoding_;
  kernels::Encoding output_encoding_;
  int64_t pitch_;
  int64_t output_pitch_;
  bool is_dense_;
  int64_t pixel_bytes_;  ///< Of the output.
  int64_t length_;
  std::vector<Resize::Taps> rows_;
  std::vector<int32_t> sources_;
  std::vector<float> shares_;
};

}  // namespace

std::unique_ptr<Step> make_bilinear_step(const Site& site) {
  return std::make_unique<BilinearStep>(site);
}

}  // namespace edgewise::runtime
