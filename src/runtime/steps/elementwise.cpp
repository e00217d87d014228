#include <cstring>
#include "ir/emulator.h"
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
        y_(site.output()) {
    const int64_t length = walk_.row_length();
    // A row that all pixels share, as a channel gate is, is repeated so that it fills vectors.
    const auto is = [&](const Strides& steps, int64_t row_step) {
      return steps == Strides{row_step, 1};
    };
    if (length < tile_elements / 2 && ((is(walk_.first, length) && is(walk_.second, 0)) ||
                                       (is(walk_.first, 0) && is(walk_.second, length)))) {
      tiled_rows_ = std::min(tile_elements / length, walk_.rows());
    }
  }

  int64_t scratch_bytes() const override {
    return tiled_rows_ > 0 ? tile_elements * kernels::word_size : 0;
  }

  void run(const Call& call) const override {
    const int64_t length = walk_.row_length();
    const int64_t a_step = walk_.first.back();
    const int64_t b_step = walk_.second.back();
    std::array operands{call.inputs[0], call.inputs[1]};
    const auto combine = [&](int64_t y, int64_t a, int64_t b, int64_t count) {
      kernels_.binary(function_, a_.at(operands[0], a, a_step == 0),
                      b_.at(operands[1], b, b_step == 0), y_.at(call.output, y), count);
    };
    if (walk_.rows() == 1) {
      return call.share(length, length, [&](int64_t begin, int64_t end) {
        combine(begin, begin * a_step, begin * b_step, end - begin);
      });
    }
    if (tiled_rows_ > 0) {
      ConstView& shared = operands[walk_.first[0] == 0 ? 0 : 1];
      const int64_t bytes = shared.type().bytes();
      for (int64_t row = 0; row < tiled_rows_; ++row) {
        std::memcpy(call.scratch + row * bytes, shared.data(), bytes);
      }
      shared = {shared.type(), call.scratch};
      return call.share(walk_.rows(), call.output.elements(), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin; row < end; row += tiled_rows_) {
          combine(row * length, row * walk_.first[0], row * walk_.second[0],
                  std::min(tiled_rows_, end - row) * length);
        }
      });
    }
    call.share(walk_.rows(), call.output.elements(), [&](int64_t begin, int64_t end) {
      walk_.for_each_row(begin, end, [&](int64_t row, int64_t a, int64_t b) {
        combine(row * length, a, b, length);
      });
    });
  }

 private:
  static constexpr int64_t tile_elements = 1024;

  const kernels::KernelSet& kernels_;
  BinaryFunction function_;
  kernels::Walk walk_;
  Storage a_;
  Storage b_;
  Storage y_;
  int64_t tiled_rows_ = 0;
};

/// Its constants are repeated for as many elements as it takes at once.
class GainStep : public Step {
 public:
  explicit GainStep(const Site& site)
      : kernels_(site.kernels), x_(site.input(0)), y_(site.output()) {
    const auto [outer, size, inner] = AroundAxis(site.output().shape, site.node.as<Gain>()->axis);
    const int64_t period = std::max<int64_t>(size * inner, 1);
    for (size_t i = 0; i < constants_.size(); ++i) {
      const Tensor* given = site.graph.constant(site.node.inputs[1 + i]);
      require(given != nullptr, "a gain is not constant");
      const Tensor line = in_steps_of(site.output(), *given);
      for (int64_t at = 0; at < round_up(1024, period); ++at) {
        constants_[i].push_back(line.values<float>()[at / inner % size]);
      }
    }
  }

  void run(const Call& call) const override {
    const int64_t count = call.output.elements();
    const int64_t tile = std::ssize(constants_[0]);
    call.share(ceil_div(count, tile), count, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * tile; at < end * tile; at += tile) {
        kernels_.gain(x_.at(call.inputs[0], at), constants_[0].data(), constants_[1].data(),
                      y_.at(call.output, at), std::min(tile, count - at));
      }
    });
  }

 private:
  const kernels::KernelSet& kernels_;
  Storage x_;
  Storage y_;
  std::array<std::vector<float>, 2> constants_;
};

}  // namespace

std::unique_ptr<Step> make_gain_step(const Site& site) { return std::make_unique<GainStep>(site); }

std::unique_ptr<Step> make_unary_step(const Site& site) {
  return std::make_unique<UnaryStep>(site);
}
std::unique_ptr<Step> make_binary_step(const Site& site) {
  return std::make_unique<BinaryStep>(site);
}

}  // namespace edgewise::runtime
