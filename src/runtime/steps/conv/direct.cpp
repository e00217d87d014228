#include "runtime/steps/conv/forms.h"
#include "runtime/steps/conv/layer.h"
#include "runtime/steps/conv/stager.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// Takes each block of filters over a band of output rows, whose input stays in the cache.
class DirectStep : public Step {
 public:
  DirectStep(const Site& site, const NamedKernel& named)
      : kernel_(named.kernel),
        window_(site.node.as<Conv>()->window),
        in_(site.input(0).shape),
        out_(site.output().shape),
        pitch_(site.pitch(site.node.inputs[0])),
        depthwise_(is_depthwise(site)),
        name_(cat(depthwise_ ? "depthwise " : "direct ", named.name)),
        element_bytes_(depthwise_ ? word_size : word_size / operands_per_word(kernel_.operands)),
        // Where a kernel row's taps are adjacent in memory, they make one run. That is what lets
        // a three-channel stem fill its words.
        taps_per_run_(
            site.node.as<Conv>()->groups == 1 && window_.x.dilation == 1 ? window_.x.kernel : 1),
        group_bytes_(site.input(1).shape[1] * element_bytes_),
        together_(pixels_together(site, kernel_)),
        stager_(site, element_bytes_),
        staged_(needs_staging(site)),
        layer_(site, kernel_, arrangement(site), depthwise_ ? 1 : site.node.as<Conv>()->groups) {
    const int64_t pixel_bytes = staged_ ? stager_.pixel_bytes() : pitch_;
    const int64_t row_bytes = staged_ ? stager_.row_bytes() : in_[2] * pitch_;
    for (int64_t tap = 0; tap < window_.taps(); tap += taps_per_run_) {
      run_offsets_.push_back(tap / window_.x.kernel * window_.y.dilation * row_bytes +
                             tap % window_.x.kernel * window_.x.dilation * pixel_bytes);
    }
    out_[2] /= together_;
    out_[3] *= together_;
    pixels_ = {nullptr, 0, together_ * window_.x.stride * pixel_bytes, out_[2],
               window_.y.stride * row_bytes};
    if (!staged_ && window_.taps() == 1 && window_.x.stride == 1 && window_.y.stride == 1) {
      // The pixels are one list, which bands may divide anywhere.
      in_ = {1, in_.part(0, 3).product() / together_, together_, in_[3]};
      out_ = {1, in_[1], 1, out_[3]};
      pixels_ = {nullptr, 0, together_ * pitch_, INT64_MAX, together_ * pitch_};
    }
    plan_bands();
  }

  std::string_view kernel() const override { return name_; }
  int64_t scratch_bytes() const override { return staged_ ? stager_.bytes_for(band_rows_) : 0; }

  void run(const Call& call) const override {
    const int64_t threads = call.pool.size();
    const int64_t blocks = std::ssize(layer_.blocks());
    // Each thread should read only its share of the larger operand.
    const bool by_filters = layer_.weight_bytes() > in_.product() * element_bytes_ &&
                            (blocks % threads == 0 || blocks >= 4 * threads || out_[1] < threads);
    const int64_t parts = by_filters ? std::min(threads, blocks) : 1;
    const int64_t bands =
        std::min(out_[1], round_up(ceil_div(out_[1], band_rows_), threads / parts));
    const int64_t all_bands = out_[0] * bands;
    call.pool.for_each_in_place(parts * all_bands, [&](int64_t task, int thread) {
      const Share filters(blocks, task / all_bands, parts);
      convolve(call, task % all_bands / bands, Share(out_[1], task % bands, bands),
               layer_.blocks().subspan(filters.first, filters.count), call.scratch_of(thread));
    });
  }

 private:
  Arrangement arrangement(const Site& site) const {
    Arrangement result = Arrangement::by_taps(site.input(1).shape, taps_per_run_);
    result.pixels = together_;
    if (!depthwise_) result.shift = window_.x.stride * in_[3];
    return result;
  }

  bool needs_staging(const Site& site) const {
    const DType dtype = site.input(0).dtype;
    const int64_t taps = taps_per_run_ + (together_ - 1) * window_.x.stride;
    const bool reads_past_runs = depthwise_ || group_bytes_ * taps % word_size != 0;
    const bool has_gaps = taps > 1 && pitch_ != stager_.pixel_bytes();
    return window_.y.pads() || window_.x.pads() || reads_past_runs || has_gaps ||
           element_bytes_ != element_size(dtype) || dtype == DType::uint16;
  }

  void plan_bands() {
    // Weights that outgrow the cache are fetched again for each band, so bands grow with them.
    const int64_t band_bytes = std::clamp<int64_t>(layer_.weight_bytes(), 24 << 10, 384 << 10);
    constexpr int64_t least_pixels = 96;
    const int64_t row_bytes = in_[2] * stager_.pixel_bytes() * window_.y.stride +
                              out_[2] * out_[3] * (element_bytes_ == 4 ? 4 : 1);
    // Neighbouring bands both stage the rows that they share.
    const int64_t least_rows = 2 * (window_.y.extent() - 1) / window_.y.stride;
    band_rows_ = std::min(
        out_[1], std::max({band_bytes / row_bytes, ceil_div(least_pixels, out_[2]), least_rows}));
  }

  void convolve(const Call& call, int64_t image, Share rows, std::span<const Layer::Block> blocks,
                std::byte* scratch) const {
    const std::byte* input = scratch;
    if (staged_) {
      stager_.stage(call, image, rows.first, rows.count, scratch);
    } else {
      input =
          call.inputs[0].data() + image * in_[1] * in_[2] * pitch_ + rows.first * pixels_.line_step;
    }
    const int64_t first_pixel = (image * out_[1] + rows.first) * out_[2];
    for (const Layer::Block& block : blocks) {
      kernels::Product product{pixels_, block.filters, layer_.store(call, block, first_pixel)};
      product.rows.first = input + (depthwise_ ? block.first_filter : block.group) * group_bytes_;
      product.low_plane = stager_.low_plane();
      product.rows.count = rows.count * out_[2];
      product.filters.run_offsets = run_offsets_.data();
      (depthwise_ ? kernel_.depthwise : kernel_.dense)(product);
    }
  }

  const kernels::ProductKernel& kernel_;
  Window window_;
  Shape in_;
  Shape out_;
  int64_t pitch_;
  bool depthwise_;
  std::string name_;
  int64_t element_bytes_;
  int64_t taps_per_run_;
  int64_t group_bytes_;
  int64_t together_;
  Stager stager_;
  bool staged_;
  Layer layer_;
  std::vector<int64_t> run_offsets_;
  kernels::Pixels pixels_;
  int64_t band_rows_ = 1;
};

}  // namespace

std::unique_ptr<Step> make_direct_step(const Site& site, const NamedKernel& kernel) {
  return std::make_unique<DirectStep>(site, kernel);
}

}  // namespace edgewise::runtime
