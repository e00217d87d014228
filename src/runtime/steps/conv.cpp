#include <numeric>

#include "base/aligned_buffer.h"
#include "kernels/packing.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// Convolves a band of output rows at a time. The band's input is first staged in scratch memory,
/// padded and in the kernel's operand type, so that the kernel needs no checks.
class ConvStep : public Step {
 public:
  explicit ConvStep(const Site& site)
      : kernels_(site.kernels),
        window_(site.node.as<Conv>()->window),
        in_(site.input(0).shape),
        out_(site.output().shape),
        input_encoding_(encoding_of(site.input(0))),
        output_encoding_(encoding_of(site.output())),
        input_size_(element_size(site.input(0).dtype)),
        output_size_(element_size(site.output().dtype)),
        kernel_(kernel_for(site)),
        depthwise_(site.node.as<Conv>()->groups == in_[3] && in_[3] == out_[3] && in_[3] > 1),
        groups_(depthwise_ ? 1 : site.node.as<Conv>()->groups),
        // Where a kernel row's taps are adjacent in memory, they make one run. That is what lets
        // a three-channel stem fill its words.
        taps_per_run_(
            site.node.as<Conv>()->groups == 1 && window_.x.dilation == 1 ? window_.x.kernel : 1),
        run_length_(site.input(1).shape[1] * taps_per_run_),
        layout_(kernel_, window_.taps() / taps_per_run_, run_length_, out_[3] / groups_,
                depthwise_ ? out_[3] : kernel_.max_columns),
        staged_size_(depthwise_ ? word_size : word_size / operands_per_word(kernel_.operands)),
        staged_row_bytes_(window_.x.padded(in_[2]) * in_[3] * staged_size_),
        weights_(layout_.bytes() * groups_),
        initial_(layout_.padded_columns() * groups_ * word_size),
        initial_high_(input_encoding_.wide ? layout_.padded_columns() * groups_ * word_size : 0),
        multipliers_(layout_.padded_columns() * groups_) {
    check_shape({window_.y.padded(in_[1]), window_.x.padded(in_[2]), in_[3]});
    plan_bands();
    pack(site);
    if (site.activation == nullptr) return;
    if (const auto* unary = site.activation->as<Unary>()) {
      activation_ = unary;
      const Type& activated = site.graph.type(site.activation->output);
      result_encoding_ = encoding_of(activated);
      result_size_ = element_size(activated.dtype);
    } else {
      table_ = site.graph.constant(site.activation->inputs[1])->view().as<uint8_t>();
    }
  }

  int64_t scratch_bytes() const override {
    return staged_bytes() + (rounds_late() ? band_rows_ * out_[2] * out_[3] * output_size_ : 0);
  }

  void run(const Call& call) const override {
    const int64_t height = out_[1];
    const int64_t threads = call.pool.size();
    const int64_t bands = std::min(height, round_up(ceil_div(height, band_rows_), threads));
    call.pool.for_each(out_[0] * bands, [&](int64_t task, int thread) {
      const int64_t first = height * (task % bands) / bands;
      const int64_t rows = height * (task % bands + 1) / bands - first;
      const std::byte* image = call.inputs[0].data() + task / bands * in_[1] * input_row_bytes();
      const std::byte* input = staged_ ? stage(image, first, rows, call.scratch_of(thread))
                                       : image + first * window_.y.stride * input_row_bytes();
      const int64_t first_pixel = (task / bands * height + first) * out_[2];
      std::byte* result = call.output.data() + first_pixel * out_[3] * result_size_;
      std::byte* sums = rounds_late() ? call.scratch_of(thread) + staged_bytes() : result;
      convolve(input, rows * out_[2], sums);
      activate(sums, result, rows * out_[2] * out_[3]);
    });
  }

 private:
  static const kernels::ProductKernel& kernel_for(const Site& site) {
    const auto& quantization = site.input(1).quantization;
    if (!quantization) return site.kernels.float_product;
    if (site.input(0).dtype == DType::uint16) return site.kernels.wide_product;
    if (quantization->zero_point != 0) return site.kernels.int16_product;
    return is_pair_safe(*site.graph.constant(site.node.inputs[1])) ? site.kernels.pair_safe_product
                                                                   : site.kernels.int8_product;
  }

  static int32_t zero_of(const Tensor& weights) {
    return weights.type().is_quantized() ? weights.type().quantization->zero_point : 0;
  }

  /// Whether a band's sums wait in scratch memory, as floats, for an activation that rounds them.
  bool rounds_late() const { return result_size_ != output_size_; }
  int64_t staged_bytes() const {
    constexpr auto vector = int64_t{buffer_alignment};
    return staged_ ? round_up(input_rows(band_rows_) * staged_row_bytes_ + vector, vector) : 0;
  }
  int32_t centre() const { return input_encoding_.wide ? wide_centre : 0; }
  int64_t input_row_bytes() const { return in_[2] * in_[3] * input_size_; }
  int64_t input_rows(int64_t output_rows) const {
    return (output_rows - 1) * window_.y.stride + window_.y.extent();
  }

  void plan_bands() {
    // Small enough to stay in L2 beside the weights, yet with enough pixels to pay for them.
    constexpr int64_t band_bytes = 128 << 10;
    constexpr int64_t least_pixels = 96;
    const int64_t row_bytes =
        staged_row_bytes_ * window_.y.stride + out_[2] * out_[3] * output_size_;
    band_rows_ =
        std::min(out_[1], std::max(band_bytes / row_bytes, ceil_div(least_pixels, out_[2])));
    const bool reads_past_runs =
        depthwise_ || run_length_ % operands_per_word(kernel_.operands) != 0;
    staged_ = window_.y.pads() || window_.x.pads() || staged_size_ != input_size_ ||
              reads_past_runs || input_encoding_.wide;

    const auto offset = [&](int64_t y, int64_t x) {
      return y * staged_row_bytes_ + x * in_[3] * staged_size_;
    };
    for (int64_t pixel = 0; pixel < band_rows_ * out_[2]; ++pixel) {
      pixel_offsets_.push_back(
          offset(pixel / out_[2] * window_.y.stride, pixel % out_[2] * window_.x.stride));
    }
    for (int64_t tap = 0; tap < window_.taps(); tap += taps_per_run_) {
      run_offsets_.push_back(offset(tap / window_.x.kernel * window_.y.dilation,
                                    tap % window_.x.kernel * window_.x.dilation));
    }
  }

  void pack(const Site& site) {
    const Tensor* weights = site.graph.constant(site.node.inputs[1]);
    const Tensor* bias = site.graph.constant(site.node.inputs[2]);

    if (kernel_.operands == kernels::Operands::floats) pack_weights<float, float>(*weights);
    if (kernel_.operands == kernels::Operands::int16_pairs) pack_weights<int8_t, int16_t>(*weights);
    if (kernel_.operands == kernels::Operands::byte_quads) pack_weights<int8_t, int8_t>(*weights);

    const int64_t filters = out_[3] / groups_;
    const int64_t depth = Conv::depth(weights->type());
    for (int64_t filter = 0; filter < out_[3]; ++filter) {
      const int64_t slot = filter / filters * layout_.padded_columns() + filter % filters;
      if (!input_encoding_.quantized) {
        reinterpret_cast<float*>(initial_.data())[slot] = bias->values<float>()[filter];
        continue;
      }
      // Kernels multiply the staged integers, so the zero point's share comes off beforehand.
      const auto own = weights->values<int8_t>().subspan(filter * depth, depth);
      const int64_t total = std::accumulate(own.begin(), own.end(), -depth * zero_of(*weights));
      const int64_t sum =
          bias->values<int32_t>()[filter] - total * (input_encoding_.zero_point - centre());
      if (input_encoding_.wide) {
        start_wide_sum(sum, initial_.data(), initial_high_.data(), slot);
      } else {
        reinterpret_cast<int32_t*>(initial_.data())[slot] = static_cast<int32_t>(sum);
      }
      multipliers_[slot] = sum_multiplier(site.input(0), weights->type(), filter, site.output());
    }
  }

  template <class Stored, class Operand>
  void pack_weights(const Tensor& weights) {
    const int64_t channels = weights.shape()[1];
    const int64_t taps = window_.taps();
    const auto zero = static_cast<Stored>(zero_of(weights));
    for (int64_t group = 0; group < groups_; ++group) {
      const Stored* filters = weights.view().as<Stored>() + group * weights.elements() / groups_;
      layout_.pack(weights_.data() + group * layout_.bytes(),
                   [=, this](int64_t run, int64_t position, int64_t filter) -> Operand {
                     return filters[(filter * channels + position % channels) * taps +
                                    run * taps_per_run_ + position / channels] -
                            zero;
                   });
    }
  }

  const std::byte* stage(const std::byte* image, int64_t first, int64_t rows,
                         std::byte* scratch) const {
    if (!input_encoding_.quantized) {
      stage_as<float, float>(image, first, rows, scratch);
    } else if (input_encoding_.wide) {
      depthwise_ ? stage_as<uint16_t, uint32_t>(image, first, rows, scratch)
                 : stage_as<uint16_t, uint16_t>(image, first, rows, scratch);
    } else if (staged_size_ == 1) {
      stage_as<uint8_t, uint8_t>(image, first, rows, scratch);
    } else if (staged_size_ == 2) {
      stage_as<uint8_t, uint16_t>(image, first, rows, scratch);
    } else {
      stage_as<uint8_t, uint32_t>(image, first, rows, scratch);
    }
    return scratch;
  }

  template <class From, class To>
  void stage_as(const std::byte* image, int64_t first, int64_t rows, std::byte* scratch) const {
    const auto staged = [](From value) -> To {
      if constexpr (std::is_same_v<From, uint16_t>) return value ^ wide_centre;
      return value;
    };
    const To zero = staged(static_cast<From>(input_encoding_.zero_point));
    const auto* from = reinterpret_cast<const From*>(image);
    const int64_t length = in_[2] * in_[3];
    auto* to = reinterpret_cast<To*>(scratch);
    const int64_t top = first * window_.y.stride - window_.y.pad_before;
    for (int64_t y = top; y < top + input_rows(rows); ++y) {
      to = std::fill_n(to, window_.x.pad_before * in_[3], zero);
      to = y < 0 || y >= in_[1]
               ? std::fill_n(to, length, zero)
               : std::transform(from + y * length, from + (y + 1) * length, to, staged);
      to = std::fill_n(to, window_.x.pad_after * in_[3], zero);
    }
  }

  void convolve(const std::byte* input, int64_t pixels, std::byte* output) const {
    kernels::Product product;
    product.row_offsets = pixel_offsets_.data();
    product.rows = pixels;
    product.run_offsets = run_offsets_.data();
    product.runs = std::ssize(run_offsets_);
    product.words_per_run = layout_.words_per_run();
    product.output_row_bytes = out_[3] * output_size_;
    for (int64_t group = 0; group < groups_; ++group) {
      product.input = input + group * (in_[3] / groups_) * staged_size_;
      for (int64_t index = 0; index < layout_.blocks(); ++index) {
        const auto block = layout_.block(index);
        const int64_t slot = group * layout_.padded_columns() + block.first_column;
        const int64_t filter = group * (out_[3] / groups_) + block.first_column;
        product.columns = block.columns;
        product.weights = weights_.data() + group * layout_.bytes() + block.byte_offset;
        product.initial = initial_.data() + slot * word_size;
        if (input_encoding_.wide) product.initial_high = initial_high_.data() + slot * word_size;
        product.multipliers = &multipliers_[slot];
        product.output = {output + filter * output_size_, output_encoding_};
        (depthwise_ ? kernel_.depthwise : kernel_.dense)(product);
      }
    }
  }

  void activate(const std::byte* sums, std::byte* result, int64_t count) const {
    auto* levels = reinterpret_cast<uint8_t*>(result);
    if (table_ != nullptr) kernels_.lookup(table_, levels, levels, count);
    if (activation_ != nullptr) {
      kernels_.unary(*activation_, {sums, {}}, {result, result_encoding_}, count);
    }
  }

  const kernels::KernelSet& kernels_;
  Window window_;
  Shape in_;
  Shape out_;
  kernels::Encoding input_encoding_;
  kernels::Encoding output_encoding_;
  int64_t input_size_;
  int64_t output_size_;
  const kernels::ProductKernel& kernel_;
  bool depthwise_;
  /// Products that are run one after another; a depthwise kernel does all at once.
  int64_t groups_;
  int64_t taps_per_run_;
  int64_t run_length_;
  kernels::PackedLayout layout_;
  int64_t staged_size_;
  int64_t staged_row_bytes_;
  AlignedBuffer weights_;
  AlignedBuffer initial_;
  AlignedBuffer initial_high_;
  std::vector<float> multipliers_;
  bool staged_ = true;
  int64_t band_rows_ = 1;
  std::vector<int64_t> pixel_offsets_;
  std::vector<int64_t> run_offsets_;
  const Pointwise* activation_ = nullptr;
  const uint8_t* table_ = nullptr;
  kernels::Encoding result_encoding_;  ///< After `activation_`.
  int64_t result_size_ = output_size_;
};

}  // namespace

bool is_pair_safe(const Tensor& weights) {
  const int64_t taps = weights.shape().part(2, 4).product();
  if (weights.shape()[1] % 2 != 0) return false;
  const auto values = weights.values<int8_t>();
  for (int64_t pair = 0; pair < weights.elements(); pair += 2 * taps) {
    for (int64_t i = pair; i < pair + taps; ++i) {
      if (std::abs(values[i] + values[i + taps]) > 128) return false;
    }
  }
  return true;
}

std::unique_ptr<Step> make_conv_step(const Site& site) { return std::make_unique<ConvStep>(site); }

}  // namespace edgewise::runtime
