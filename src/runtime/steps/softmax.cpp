#include "kernels/transpose.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// In floats. The kernel works down columns, so lines that lie along the last axis are turned.
class SoftmaxStep : public Step {
 public:
  explicit SoftmaxStep(const Site& site)
      : kernels_(site.kernels), axis_(site.output().shape, site.node.as<Softmax>()->axis) {
    require(!site.input(0).is_quantized() && !site.output().is_quantized(),
            "a softmax takes and gives floats");
  }

  int64_t scratch_bytes() const override {
    return axis_.inner == 1 ? std::min(together, axis_.outer) * axis_.size * word_size : 0;
  }

  void run(const Call& call) const override {
    const bool turns = axis_.inner == 1;
    const int64_t groups = ceil_div(turns ? axis_.outer : axis_.inner, together);
    const int64_t total = turns ? groups : groups * axis_.outer;
    call.share(total, call.output.elements(), [&](int64_t begin, int64_t end, int thread) {
      for (int64_t index = begin; index < end; ++index) {
        if (turns) {
          along_rows(call, index * together, call.scratch_of(thread));
        } else {
          down_columns(call, index / groups, index % groups * together);
        }
      }
    });
  }

 private:
  static constexpr int64_t together = 32;

  void along_rows(const Call& call, int64_t first, std::byte* turned) const {
    const int64_t lines = std::min(together, axis_.outer - first);
    const int64_t pitch = axis_.size * word_size;
    const int64_t turned_pitch = lines * word_size;
    kernels::transpose(
        {call.inputs[0].data() + first * pitch, pitch, turned, turned_pitch, lines, axis_.size},
        word_size);
    kernels_.softmax({turned, turned_pitch, turned, turned_pitch, axis_.size, lines});
    kernels::transpose(
        {turned, turned_pitch, call.output.data() + first * pitch, pitch, axis_.size, lines},
        word_size);
  }

  void down_columns(const Call& call, int64_t block, int64_t first) const {
    const int64_t pitch = axis_.inner * word_size;
    const int64_t offset = block * axis_.size * pitch + first * word_size;
    kernels_.softmax({call.inputs[0].data() + offset, pitch, call.output.data() + offset, pitch,
                      axis_.size, std::min(together, axis_.inner - first)});
  }

  const kernels::KernelSet& kernels_;
  AroundAxis axis_;
};

}  // namespace

std::unique_ptr<Step> make_softmax_step(const Site& site) {
  return std::make_unique<SoftmaxStep>(site);
}

}  // namespace edgewise::runtime
