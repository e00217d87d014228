#include "runtime/steps/conv/forms.h"
#include "runtime/steps/conv/layer.h"
#include "runtime/steps/conv/stager.h"

namespace edgewise::runtime {
namespace {

/// Takes the kernel in sweeps, each of some of its rows, and of the columns that lie one step of
/// the output apart.
class DepthwiseStep : public Step {
 public:
  DepthwiseStep(const Site& site, const NamedKernel& named)
      : kernel_(named.kernel),
        name_(cat("depthwise ", named.name)),
        window_(site.node.as<Conv>()->window),
        out_(site.output().shape),
        element_bytes_(element_size(site.input(0).dtype)),
        together_(pixels_together(site, kernel_)),
        stager_(site, element_bytes_),
        layer_(site, kernel_, plan_sweeps(), 1) {
    constexpr int64_t first_cache_bytes = 20 << 10;
    constexpr int64_t band_bytes = 64 << 10;
    constexpr int64_t least_pixels = 48;
    lines_ = std::min(out_[1], std::max(first_cache_bytes / (line_step() + stager_.row_bytes()),
                                        ceil_div(least_pixels, out_[2])));
    band_rows_ = std::min(
        out_[1], round_up(std::max(band_bytes / line_step(), 2 * window_.y.extent()), lines_));
  }

  std::string_view kernel() const override { return name_; }
  int64_t scratch_bytes() const override { return stager_.bytes_for(band_rows_); }

  void run(const Call& call) const override {
    const int64_t bands =
        std::min(out_[1], round_up(ceil_div(out_[1], band_rows_), call.pool.size()));
    call.pool.for_each_in_place(out_[0] * bands, [&](int64_t task, int thread) {
      const int64_t image = task / bands;
      const Share rows(out_[1], task % bands, bands);
      std::byte* staged = call.scratch_of(thread);
      stager_.stage(call, image, rows.first, rows.count, staged);
      for (int64_t row = 0; row < rows.count; row += lines_) {
        convolve(call, staged + row * line_step(), image * out_[1] + rows.first + row,
                 std::min(lines_, rows.count - row));
      }
    });
  }

 private:
  int64_t line_step() const { return window_.y.stride * stager_.row_bytes(); }

  bool is_three_by_three() const { return window_.y.kernel == 3 && window_.x.kernel == 3; }

  /// The kernel's columns, in lists that one sweep can take.
  std::vector<std::vector<int64_t>> columns_of_sweeps() const {
    if (is_three_by_three()) return {{0, 1, 2}};
    std::vector<std::vector<int64_t>> lists;
    for (int64_t x = 0; x < window_.x.kernel; ++x) {
      const auto list = std::ranges::find_if(lists, [&](const std::vector<int64_t>& own) {
        return (x - own.back()) * window_.x.dilation == together_ * window_.x.stride &&
               std::ssize(own) < kernels::Sweep::most_taps;
      });
      (list != lists.end() ? *list : lists.emplace_back()).push_back(x);
    }
    return lists;
  }

  kernels::Sweep sweep_of(int64_t top, std::span<const int64_t> columns, int64_t per_word) const {
    const int64_t layer_step = window_.y.dilation * stager_.row_bytes();
    const int64_t column_step = window_.x.dilation * stager_.pixel_bytes();
    const int64_t step = together_ * window_.x.stride;
    kernels::Sweep sweep{.offset = top * layer_step + columns[0] * column_step,
                         .layer_step = layer_step,
                         .tap_step = step * stager_.pixel_bytes(),
                         .layers = static_cast<int>(std::min(per_word, window_.y.kernel - top)),
                         .taps = static_cast<int>(columns.size()),
                         .wide = element_bytes_ == 2};
    if (is_three_by_three()) {
      sweep.tap_step = column_step;
      sweep.layers = 3;
      const bool shares = step % window_.x.dilation == 0 && step / window_.x.dilation < 3;
      sweep.advance = static_cast<int>(shares ? step / window_.x.dilation : 3);
    }
    return sweep;
  }

  Arrangement plan_sweeps() {
    const int64_t per_word = operands_per_word(kernel_.operands);
    const std::vector<std::vector<int64_t>> lists = columns_of_sweeps();
    Arrangement result{
        ceil_div(window_.y.kernel, per_word) * window_.x.kernel, per_word, {}, together_};
    for (int64_t top = 0; top < window_.y.kernel; top += per_word) {
      for (const std::vector<int64_t>& columns : lists) {
        if (top == 0 || !is_three_by_three()) sweeps_.push_back(sweep_of(top, columns, per_word));
        for (const int64_t x : columns) {
          for (int64_t y = top; y < top + per_word; ++y) {
            const auto tap = static_cast<int32_t>(y * window_.x.kernel + x);
            result.sources.push_back(y < window_.y.kernel ? tap : Arrangement::unused);
          }
        }
      }
    }
    return result;
  }

  void convolve(const Call& call, const std::byte* input, int64_t first_row, int64_t rows) const {
    const int64_t width = out_[2] / together_;
    const int64_t step = together_ * window_.x.stride * stager_.pixel_bytes();
    for (const Layer::Block& block : layer_.blocks()) {
      kernel_.sweep(
          {{input + block.first_filter * element_bytes_, rows * width, step, width, line_step()},
           block.filters,
           layer_.store(call, block, first_row * width)},
          sweeps_.data());
    }
  }

  const kernels::ProductKernel& kernel_;
  std::string name_;
  Window window_;
  Shape out_;
  int64_t element_bytes_;
  int64_t together_;
  Stager stager_;
  std::vector<kernels::Sweep> sweeps_;
  Layer layer_;
  int64_t lines_ = 1;  ///< The rows of output whose input stays in the first cache.
  int64_t band_rows_ = 1;
};

}  // namespace

std::unique_ptr<Step> make_depthwise_step(const Site& site, const NamedKernel& kernel) {
  return std::make_unique<DepthwiseStep>(site, kernel);
}

}  // namespace edgewise::runtime
