#include <numeric>

#include "runtime/steps/step.h"

// The integer forms of Softmax and LayerNorm.

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// Goes through the lines along the operator's axis. `Derived` has `normalize(call, levels, spare,
/// y)`, where `spare` has room for a line, and may be `levels`.
template <class Derived, class Op>
class LineStep : public Step {
 public:
  int64_t scratch_bytes() const override { return axis_.size * 2 * word_size; }

  void run(const Call& call) const override {
    const int64_t lines = axis_.outer * axis_.inner;
    call.share(lines, call.output.elements(), [&](int64_t begin, int64_t end, int thread) {
      for (int64_t line = begin; line < end; ++line) run_line(call, line, call.scratch_of(thread));
    });
  }

 protected:
  explicit LineStep(const Site& site)
      : kernels_(site.kernels),
        op_(*site.node.as<Op>()),
        scale_(site.input(0).quantization->scale()),
        axis_(site.output().shape, op_.axis),
        output_encoding_(encoding_of(site.output())) {
    for (size_t i = 1; i < site.node.inputs.size(); ++i) require_float(site.input(i));
  }

  static kernels::Source source(std::span<const uint16_t> levels, float scale, int32_t zero) {
    return {std::as_bytes(levels).data(), {true, scale, zero, true}};
  }

  const kernels::KernelSet& kernels_;
  const Op& op_;
  float scale_;

 private:
  void run_line(const Call& call, int64_t line, std::byte* scratch) const {
    const auto [outer, size, inner] = axis_;
    const int64_t first = line / inner * size * inner + line % inner;
    const uint16_t* x = call.inputs[0].as<uint16_t>() + first;
    const std::span levels(reinterpret_cast<uint16_t*>(scratch), size);
    for (int64_t i = 0; inner > 1 && i < size; ++i) levels[i] = x[i * inner];

    const int64_t bytes = element_size(call.output.type().dtype);
    std::byte* y = call.output.data() + first * bytes;
    std::byte* dense = inner == 1 ? y : scratch + size * word_size;
    static_cast<const Derived*>(this)->normalize(
        call, {inner == 1 ? x : levels.data(), levels.size()}, levels, {dense, output_encoding_});
    for (int64_t i = 0; inner > 1 && i < size; ++i) {
      std::copy_n(dense + i * bytes, bytes, y + i * inner * bytes);
    }
  }

  AroundAxis axis_;
  kernels::Encoding output_encoding_;
};

/// An exponential depends only on how far its level lies below the line's peak.
class LevelSoftmaxStep : public LineStep<LevelSoftmaxStep, Softmax> {
 public:
  explicit LevelSoftmaxStep(const Site& site) : LineStep(site) {
    constexpr float vanishing = 12.5F;  // From here on, all round to 0.
    exponentials_.resize(std::lrint(std::fmin(vanishing / scale_, UINT16_MAX - 1)) + 2);
    std::iota(exponentials_.begin(), exponentials_.end(), 0);
    kernels_.unary({UnaryFunction::exp}, source(exponentials_, -scale_, 0),
                   {std::as_writable_bytes(std::span(exponentials_)).data(),
                    {true, Softmax::exponential_step, 0, true}},
                   std::ssize(exponentials_));
  }

  void normalize(const Call& /*call*/, std::span<const uint16_t> levels, std::span<uint16_t> spare,
                 kernels::Destination y) const {
    const auto last = static_cast<uint16_t>(exponentials_.size() - 1);
    const int64_t total = kernels_.look_below_peak(exponentials_.data(), last, levels.data(),
                                                   spare.data(), std::ssize(levels));
    kernels_.unary({}, source(spare, 1 / static_cast<float>(total), 0), y, std::ssize(levels));
  }

 private:
  std::vector<uint16_t> exponentials_;
};

class LayerNormStep : public LineStep<LayerNormStep, LayerNorm> {
 public:
  explicit LayerNormStep(const Site& site) : LineStep(site) {}

  void normalize(const Call& call, std::span<const uint16_t> levels, std::span<uint16_t> /*spare*/,
                 kernels::Destination y) const {
    const auto [sum, squares] = kernels_.sum_levels(levels.data(), std::ssize(levels));
    const auto [zero, factor, offset] = op_.normalizer(sum, squares, levels.size(), scale_);
    kernels_.normalize(source(levels, factor, zero), offset, call.inputs[1].as<float>(),
                       call.inputs[2].as<float>(), y, std::ssize(levels));
  }
};

}  // namespace

std::unique_ptr<Step> make_level_step(const Site& site) {
  if (site.node.as<Softmax>() != nullptr) return std::make_unique<LevelSoftmaxStep>(site);
  return std::make_unique<LayerNormStep>(site);
}

}  // namespace edgewise::runtime
