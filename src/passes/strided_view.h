#pragma once

#include <optional>
#include <vector>

#include "ir/operator.h"

namespace edgewise {

/// Which elements of a tensor a chain of reshapes, transposes and slices gives, and in what order.
/// Two chains that are spelled differently but do the same have equal views.
class StridedView {
 public:
  /// All of a dense tensor that is not empty.
  explicit StridedView(const Shape& shape) : shape_(shape), runs_{{shape.product(), 1}} { tidy(); }

  /// Null for another operator, or if no strides describe the result.
  std::optional<StridedView> after(const Operator& op) const;

  int64_t first() const { return first_; }
  /// How far the element at dense position `index` is from the first.
  int64_t distance(int64_t index) const;

  bool operator==(const StridedView& other) const = default;

 private:
  struct Run {
    int64_t size;
    int64_t stride;
    bool operator==(const Run& other) const = default;
  };
  using Runs = std::vector<Run>;

  /// The runs of each axis, or null if an axis ends in the middle of a run that it does not divide.
  std::optional<std::vector<Runs>> by_axis() const;
  void tidy();

  Shape shape_;
  int64_t first_ = 0;
  Runs runs_;  ///< Outermost first.
};

}  // namespace edgewise
