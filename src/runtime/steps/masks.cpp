#include "runtime/steps/step.h"

// Comparisons and choices, as in masked attention, where no operand needs a walk.

namespace edgewise::runtime {
namespace {

/// Calls `use` with a function from an index of the output to the operand's element.
template <class Element, class Use>
void with_elements(ConstView operand, Use use) {
  const auto* all = operand.as<Element>();
  if (operand.elements() != 1) return use([all](int64_t i) { return all[i]; });
  use([only = *all](int64_t) { return only; });
}

/// Sets each element of the output to `element(index)`.
template <class Element, class Make>
void fill_output(const Call& call, Make element) {
  const int64_t count = call.output.elements();
  call.share(count, count, [&](int64_t begin, int64_t end) {
    const Make own = element;  // A copy, which the stores cannot alias.
    auto* to = call.output.as<Element>();
    for (int64_t i = begin; i < end; ++i) to[i] = own(i);
  });
}

template <class Element>
class CompareStep : public Step {
 public:
  explicit CompareStep(Comparison comparison) : comparison_(comparison) {}

  void run(const Call& call) const override {
    with_elements<Element>(call.inputs[0], [&](auto a) {
      with_elements<Element>(call.inputs[1], [&](auto b) {
        const bool if_less = comparison_ != Comparison::equal;
        const bool if_equal = comparison_ != Comparison::less;
        fill_output<uint8_t>(call, [=](int64_t i) {
          return (uint8_t{a(i) < b(i)} & if_less) | (uint8_t{a(i) == b(i)} & if_equal);
        });
      });
    });
  }

 private:
  Comparison comparison_;
};

class SelectStep : public Step {
 public:
  void run(const Call& call) const override {
    with_elements<float>(call.inputs[1], [&](auto yes) {
      with_elements<float>(call.inputs[2], [&](auto no) {
        fill_output<float>(call, [=, holds = call.inputs[0].as<uint8_t>()](int64_t i) {
          const std::array both{yes(i), no(i)};  // So that the loop has no branch.
          return holds[i] != 0 ? both[0] : both[1];
        });
      });
    });
  }
};

}  // namespace

std::unique_ptr<Step> make_mask_step(const Site& site) {
  const auto is_whole = [&](size_t i) {
    return site.input(i).elements() == site.output().elements();
  };
  const auto both_are = [&](DType dtype, size_t first) {
    return std::ranges::all_of(std::array{first, first + 1}, [&](size_t i) {
      return site.input(i).dtype == dtype && (is_whole(i) || site.input(i).elements() == 1);
    });
  };
  if (const auto* op = site.node.as<Compare>()) {
    if (both_are(DType::float32, 0)) return std::make_unique<CompareStep<float>>(op->comparison);
    if (both_are(DType::boolean, 0)) return std::make_unique<CompareStep<uint8_t>>(op->comparison);
  }
  if (site.node.as<Select>() && is_whole(0) && both_are(DType::float32, 1)) {
    return std::make_unique<SelectStep>();
  }
  return nullptr;
}

}  // namespace edgewise::runtime
