#include <cmath>

#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

/// In floats. A line's sums must keep their order, so several lines go side by side.
class FloatNormStep : public Step {
 public:
  explicit FloatNormStep(const Site& site)
      : epsilon_(site.node.as<LayerNorm>()->epsilon),
        axis_(site.output().shape, site.node.as<LayerNorm>()->axis) {}

  void run(const Call& call) const override {
    call.share(ceil_div(axis_.outer * axis_.inner, together), call.output.elements(),
               [&](int64_t begin, int64_t end) {
                 for (int64_t group = begin; group < end; ++group) {
                   normalize(call, group * together);
                 }
               });
  }

 private:
  static constexpr int64_t together = 8;

  void normalize(const Call& call, int64_t first_line) const {
    const auto [outer, size, inner] = axis_;
    const auto* x = call.inputs[0].as<float>();
    std::array<int64_t, together> starts{};
    for (int64_t k = 0; k < together; ++k) {
      const int64_t line = std::min(first_line + k, outer * inner - 1);
      starts[k] = line / inner * size * inner + line % inner;
    }
    std::array<double, together> means{};
    std::array<double, together> squares{};
    for (int64_t i = 0; i < size; ++i) {
      for (int64_t k = 0; k < together; ++k) means[k] += x[starts[k] + i * inner];
    }
    for (double& mean : means) mean /= static_cast<double>(size);
    for (int64_t i = 0; i < size; ++i) {
      for (int64_t k = 0; k < together; ++k) {
        const double apart = x[starts[k] + i * inner] - means[k];
        squares[k] += apart * apart;
      }
    }
    const auto* gains = call.inputs[1].as<float>();
    const auto* biases = call.inputs[2].as<float>();
    for (int64_t k = 0; k < std::min(together, outer * inner - first_line); ++k) {
      const double factor = 1 / std::sqrt(squares[k] / static_cast<double>(size) + epsilon_);
      float* y = call.output.as<float>() + starts[k];
      for (int64_t i = 0; i < size; ++i) {
        y[i * inner] =
            static_cast<float>((x[starts[k] + i * inner] - means[k]) * factor) * gains[i] +
            biases[i];
      }
    }
  }

  float epsilon_;
  AroundAxis axis_;
};

}  // namespace

std::unique_ptr<Step> make_layer_norm_step(const Site& site) {
  return std::make_unique<FloatNormStep>(site);
}

}  // namespace edgewise::runtime
