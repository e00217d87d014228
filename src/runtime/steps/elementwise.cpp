#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

/// How an operand is stored, to address its elements.
struct Storage {
  kernels::Encoding encoding;
  int64_t size;

  explicit Storage(const Type& type)
      : encoding(encoding_of(type)), size(element_size(type.dtype)) {}

  kernels::Source at(ConstView view, int64_t index, bool repeats = false) const {
    return {view.data() + index * size, encoding, repeats};
  }
  kernels::Destination at(View view, int64_t index) const {
    return {view.data() + index * size, encoding};
  }
};

class UnaryStep : public Step {
 public:
  explicit UnaryStep(const Site& site)
      : kernels_(site.kernels),
        op_(*site.node.as<Unary>()),
        x_(site.input(0)),
        y_(site.output()),
        length_(row_length(site.output())),
        x_pitch_(site.pitch(site.node.inputs[0]) / x_.size),
        y_pitch_(site.pitch(site.node.output) / y_.size) {}

  void run(const Call& call) const override {
    const int64_t count = call.output.elements();
    const auto apply = [&](int64_t x, int64_t y, int64_t length) {
      kernels_.unary(op_, x_.at(call.inputs[0], x), y_.at(call.output, y), length);
    };
    if (x_pitch_ == length_ && y_pitch_ == length_) {
      return call.share(count, count,
                        [&](int64_t begin, int64_t end) { apply(begin, begin, end - begin); });
    }
    call.share(count / length_, count, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) apply(row * x_pitch_, row * y_pitch_, length_);
    });
  }

 private:
  const kernels::KernelSet& kernels_;
  Unary op_;
  Storage x_;
  Storage y_;
  int64_t length_;
  int64_t x_pitch_;  ///< In elements.
  int64_t y_pitch_;
};

class BinaryStep : public Step {
 public:
  explicit BinaryStep(const Site& site)
      : kernels_(site.kernels),
        function_(site.node.as<Binary>()->function),
        walk_(broadcast_walk(site.input(0).shape, site.input(1).shape, site.output().shape)),
        a_(site.input(0)),
        b_(site.input(1)),
        y_(site.output()) {}

  void run(const Call& call) const override {
    const int64_t length = walk_.row_length();
    const int64_t a_step = walk_.first.back();
    const int64_t b_step = walk_.second.back();
    const auto combine = [&](int64_t y, int64_t a, int64_t b, int64_t count) {
      kernels_.binary(function_, a_.at(call.inputs[0], a, a_step == 0),
                      b_.at(call.inputs[1], b, b_step == 0), y_.at(call.output, y), count);
    };
    if (walk_.rows() == 1) {
      return call.share(length, length, [&](int64_t begin, int64_t end) {
        combine(begin, begin * a_step, begin * b_step, end - begin);
      });
    }
    call.share(walk_.rows(), call.output.elements(), [&](int64_t begin, int64_t end) {
      walk_.for_each_row(begin, end, [&](int64_t row, int64_t a, int64_t b) {
        combine(row * length, a, b, length);
      });
    });
  }

 private:
  const kernels::KernelSet& kernels_;
  BinaryFunction function_;
  kernels::Walk walk_;
  Storage a_;
  Storage b_;
  Storage y_;
};

}  // namespace

std::unique_ptr<Step> make_unary_step(const Site& site) {
  return std::make_unique<UnaryStep>(site);
}
std::unique_ptr<Step> make_binary_step(const Site& site) {
  return std::make_unique<BinaryStep>(site);
}

}  // namespace edgewise::runtime
