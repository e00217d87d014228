#include "runtime/steps/conv/forms.h"
#include "runtime/steps/conv/layer.h"
#include "runtime/steps/conv/stager.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// A channel has no neighbours to share a word with, so each word is made of pixels that lie above
/// each other. One multiplication then takes up to four of a kernel's rows.
class DepthwiseStep : public Step {
 public:
  DepthwiseStep(const Site& site, const kernels::ProductKernel& kernel)
      : kernels_(site.kernels),
        kernel_(kernel),
        window_(site.node.as<Conv>()->window),
        out_(site.output().shape),
        per_word_(operands_per_word(kernel.operands)),
        stacks_(ceil_div(window_.y.kernel, per_word_)),
        together_(pixels_together(site, kernel)),
        stager_(site, 1),
        layer_(site, kernel, arrangement(), 1),
        line_bytes_(round_up(stager_.row_bytes() * word_size, buffer_alignment) +
                    int64_t{buffer_alignment}) {
    constexpr int64_t first_cache_bytes = 20 << 10;
    constexpr int64_t band_bytes = 64 << 10;
    constexpr int64_t least_pixels = 48;
    lines_ = std::min(out_[1], std::max(first_cache_bytes / (stacks_ * line_bytes_),
                                        ceil_div(least_pixels, out_[2])));
    const int64_t fitting_rows = band_bytes / (stager_.row_bytes() * window_.y.stride);
    band_rows_ = std::min(out_[1], round_up(std::max(fitting_rows, window_.y.extent()), lines_));
    for (int64_t y = 0; y < window_.y.kernel; ++y) {
      row_offsets_.push_back(y * window_.y.dilation * stager_.row_bytes());
    }
    for (int64_t stack = 0; stack < stacks_; ++stack) {
      for (int64_t x = 0; x < window_.x.kernel; ++x) {
        run_offsets_.push_back(stack * lines_ * line_bytes_ +
                               x * window_.x.dilation * out_[3] * word_size);
      }
    }
  }

  std::string_view kernel() const override {
    return per_word_ == 4 ? "depthwise int8" : "depthwise int16";
  }
  int64_t scratch_bytes() const override {
    return stager_.bytes_for(band_rows_) + stacks_ * lines_ * line_bytes_;
  }

  void run(const Call& call) const override {
    const int64_t bands =
        std::min(out_[1], round_up(ceil_div(out_[1], band_rows_), call.pool.size()));
    call.pool.for_each_in_place(out_[0] * bands, [&](int64_t task, int thread) {
      const int64_t image = task / bands;
      const Share rows(out_[1], task % bands, bands);
      std::byte* staged = call.scratch_of(thread);
      stager_.stage(call, image, rows.first, rows.count, staged);
      for (int64_t row = 0; row < rows.count; row += lines_) {
        convolve(call, staged + row * window_.y.stride * stager_.row_bytes(),
                 image * out_[1] + rows.first + row, std::min(lines_, rows.count - row),
                 staged + stager_.bytes_for(band_rows_));
      }
    });
  }

 private:
  Arrangement arrangement() const {
    Arrangement result{stacks_ * window_.x.kernel, per_word_, {}, together_};
    for (int64_t run = 0; run < result.runs; ++run) {
      for (int64_t place = 0; place < per_word_; ++place) {
        const int64_t y = run / window_.x.kernel * per_word_ + place;
        const auto tap = static_cast<int32_t>(y * window_.x.kernel + run % window_.x.kernel);
        result.sources.push_back(y < window_.y.kernel ? tap : Arrangement::unused);
      }
    }
    return result;
  }

  void convolve(const Call& call, const std::byte* input, int64_t first_row, int64_t rows,
                std::byte* words) const {
    for (int64_t stack = 0; stack < stacks_; ++stack) {
      const int64_t top = stack * per_word_;
      kernels_.stack({input, window_.y.stride * stager_.row_bytes(),
                      words + stack * lines_ * line_bytes_, line_bytes_, rows, stager_.row_bytes()},
                     &row_offsets_[top], std::min(per_word_, window_.y.kernel - top),
                     kernel_.operands);
    }
    const int64_t width = out_[2] / together_;
    for (const Layer::Block& block : layer_.blocks()) {
      kernels::Product product{
          {words + block.first_filter * word_size, rows * width,
           together_ * window_.x.stride * out_[3] * word_size, width, line_bytes_},
          block.filters,
          layer_.store(call, block, first_row * width)};
      product.filters.run_offsets = run_offsets_.data();
      kernel_.depthwise(product);
    }
  }

  const kernels::KernelSet& kernels_;
  const kernels::ProductKernel& kernel_;
  Window window_;
  Shape out_;
  int64_t per_word_;
  int64_t stacks_;  ///< The words that a column of the kernel takes.
  int64_t together_;
  Stager stager_;
  Layer layer_;
  int64_t line_bytes_;  ///< Of the words for one row of output, in one stack.
  int64_t lines_ = 1;   ///< The rows of output that are stacked at a time.
  int64_t band_rows_ = 1;
  std::vector<int64_t> row_offsets_;
  std::vector<int64_t> run_offsets_;
};

}  // namespace

std::unique_ptr<Step> make_depthwise_step(const Site& site, const kernels::ProductKernel& kernel) {
  return std::make_unique<DepthwiseStep>(site, kernel);
}

}  // namespace edgewise::runtime
