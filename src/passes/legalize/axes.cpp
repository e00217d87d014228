#include <numeric>

#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

template <class Op>
concept HasAxis = requires(Op op, Permutation order) {
  op.axis;
  op.reordered(order);
};

std::optional<int64_t> axis_of(const Operator& op) {
  return std::visit(
      []<class Op>(const Op& concrete) -> std::optional<int64_t> {
        if constexpr (HasAxis<Op>) return concrete.axis;
        return std::nullopt;
      },
      op);
}

Result on_axis(Builder& b, const Node& node, int64_t wanted) {
  const std::optional<int64_t> axis = axis_of(node.op);
  if (!axis || *axis == wanted || wanted < 1 || wanted >= b.shape(node.output).rank()) {
    return std::nullopt;
  }
  Permutation order;
  for (const int64_t other : identity_order(b.shape(node.output).rank())) {
    if (order.rank() == wanted) order.push_back(*axis);
    if (other != *axis) order.push_back(other);
  }
  if (order.rank() == wanted) order.push_back(*axis);
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& id : inputs) id = b.transpose(id, order);
  return b.transpose(b.add(*reordered(node.op, order), inputs), inverse(order));
}

/// Whether the node does anything along the axis but pair up or broadcast elements.
bool works_along(const Builder& b, const Node& node, int axis) {
  const Shape output = b.shape(node.output);
  if (node.as<MatMul>() != nullptr) return axis >= output.rank() - 2;
  if (traits_of(node.op).elementwise) return false;
  if (const auto* slice = node.as<Slice>(); slice != nullptr && slice->steps[axis] != 1) {
    return true;
  }
  return axis_of(node.op) == axis || b.shape(node.inputs[0])[axis] != output[axis];
}

/// Maps a node's axes onto four, of which the first holds only the batch. Neighbours that the node
/// treats alike may become one.
class Folding {
 public:
  Folding(const Builder& b, const Node& node) : rank_(b.shape(node.output).rank()) {
    const Shape output = b.shape(node.output);
    for (int axis = 0; axis < rank_; ++axis) {
      Run run{axis, axis + 1, works_along(b, node, axis), output[axis] == 1, {}};
      for (const ValueId id : node.inputs) {
        run.broadcasts.push_back(with_rank(b.shape(id), rank_)[axis] == 1);
      }
      runs_.push_back(run);
    }
    if (runs_.empty() || runs_[0].worked || output[0] != batch_of(b)) {
      runs_.insert(runs_.begin(), Run{});
    }
    for (size_t i = 1; runs_.size() > 4 && i + 1 < runs_.size();) {
      if (!merge(i)) ++i;
    }
    // A signal is an image one pixel wide, as the importers make it; a matrix stays last.
    const bool matrices = node.as<MatMul>() != nullptr;
    while (runs_.size() < 4) runs_.insert(matrices ? runs_.begin() + 1 : runs_.end(), Run{});
  }

  bool succeeded() const { return runs_.size() == 4; }

  Shape shape(const Shape& of) const {
    Shape folded;
    for (const Run& run : runs_) {
      folded.push_back(with_rank(of, rank_).part(run.first, run.last).product());
    }
    return folded;
  }

  /// An attribute that is `neutral` on all axes but those that the node works along.
  PerAxis attribute(const PerAxis& of, int64_t neutral) const {
    PerAxis folded = PerAxis::filled(4, neutral);
    for (int old = 0; old < rank_; ++old) {
      if (of[old] != neutral) folded[axis(old)] = of[old];
    }
    return folded;
  }

  int64_t axis(int64_t old) const {
    const auto holds = [&](const Run& run) { return run.first <= old && old < run.last; };
    return std::ranges::find_if(runs_, holds) - runs_.begin();
  }

 private:
  struct Run {
    int first = 0;
    int last = 0;
    bool worked = false;
    bool single = true;            ///< The output has one element along it.
    std::vector<bool> broadcasts;  ///< For each input.

    bool is_void() const { return single && !worked; }
  };

  bool merge(size_t index) {
    const Run& left = runs_[index];
    const Run& right = runs_[index + 1];
    const bool alike = !left.worked && !right.worked && left.broadcasts == right.broadcasts;
    if (!alike && !left.is_void() && !right.is_void()) return false;
    Run both = left.is_void() ? right : left;
    both.first = left.first;
    both.last = right.last;
    runs_[index] = both;
    runs_.erase(runs_.begin() + static_cast<ptrdiff_t>(index) + 1);
    return true;
  }

  int rank_;
  std::vector<Run> runs_;
};

bool can_fold(const Operator& op, int rank) {
  return std::holds_alternative<MatMul>(op) || reordered(op, identity_order(rank));
}

Operator folded(Operator op, const Folding& folding) {
  std::visit(
      [&]<class Op>(Op& concrete) {
        if constexpr (HasAxis<Op>) concrete.axis = folding.axis(concrete.axis);
        if constexpr (std::is_same_v<Op, Slice>) {
          concrete.starts = folding.attribute(concrete.starts, 0);
          concrete.steps = folding.attribute(concrete.steps, 1);
        }
        if constexpr (std::is_same_v<Op, Slice> || std::is_same_v<Op, Expand>) {
          concrete.shape = folding.shape(concrete.shape);
        }
        if constexpr (std::is_same_v<Op, Pad>) {
          concrete.before = folding.attribute(concrete.before, 0);
          concrete.after = folding.attribute(concrete.after, 0);
        }
      },
      op);
  return op;
}

/// A transpose without axes of size 1, and with those that stay neighbours made one. Its first axis
/// is the batch.
struct LeanTranspose {
  Shape shape;
  Permutation order;

  LeanTranspose(const Shape& from, const Permutation& full, int64_t batch)
      : shape{batch}, order{0} {
    std::vector<int64_t> moved;
    std::copy_if(full.begin(), full.end(), std::back_inserter(moved),
                 [&](int64_t axis) { return from[axis] > 1 && (axis > 0 || batch == 1); });
    std::vector<int64_t> sorted = moved;
    std::sort(sorted.begin(), sorted.end());
    PerAxis lean_axis = PerAxis::filled(from.rank(), 0);
    for (size_t i = 0; i < sorted.size(); ++i) {
      const auto at = std::find(moved.begin(), moved.end(), sorted[i]);
      if (i > 0 && at != moved.begin() && at[-1] == sorted[i - 1]) {
        shape[shape.rank() - 1] *= from[sorted[i]];
      } else {
        lean_axis[sorted[i]] = shape.rank();
        shape.push_back(from[sorted[i]]);
      }
    }
    for (const int64_t axis : moved) {
      if (lean_axis[axis] > 0) order.push_back(lean_axis[axis]);
    }
  }
};

Result transposed_in_4d(Builder& b, ValueId x, const Permutation& full) {
  const Shape from = b.shape(x);
  auto [shape, order] = LeanTranspose(from, full, batch_of(b));
  if (shape.rank() > 4) return transposed_in_steps(b, x, full);
  while (shape.rank() < 4) {
    order.push_back(shape.rank());
    shape.push_back(1);
  }
  if (shape == from && order == full) return std::nullopt;
  return b.reshape(b.transpose(b.reshape(x, shape), order), permute(from, full));
}

}  // namespace

ValueId transposed_in_steps(Builder& b, ValueId x, const Permutation& order) {
  const Shape result = permute(b.shape(x), order);
  const LeanTranspose lean(b.shape(x), order, batch_of(b));
  std::vector<int64_t> now(lean.shape.rank());
  std::iota(now.begin(), now.end(), 0);
  // Axes that already stand in the wanted order stay; each other one goes to the end in its turn.
  const int64_t* next = std::is_sorted_until(lean.order.begin(), lean.order.end());
  for (; next != lean.order.end(); ++next) {
    const auto at = std::find(now.begin(), now.end(), *next);
    const auto size = [&](auto first, auto last) {
      return permute(lean.shape, {first, last}).product();
    };
    if (at + 1 == now.end()) continue;
    x = b.reshape(
        x, {lean.shape[0], size(now.begin() + 1, at), lean.shape[*at], size(at + 1, now.end())});
    x = b.transpose(x, {0, 1, 3, 2});
    std::rotate(at, at + 1, now.end());
  }
  return b.reshape(x, result);
}

Result reshape_to_4d(Builder& b, const Node& node) {
  const Shape output = b.shape(node.output);
  if (const auto* op = node.as<Transpose>()) return transposed_in_4d(b, node.inputs[0], op->order);
  if (node.as<Gather>() != nullptr) return as_slices(b, node);
  if (!can_fold(node.op, output.rank())) return std::nullopt;
  const Folding folding(b, node);
  if (!folding.succeeded()) return std::nullopt;
  std::vector<ValueId> inputs = node.inputs;
  for (ValueId& id : inputs) {
    const bool scalar = b.graph.constant(id) != nullptr && b.shape(id).rank() == 0;
    if (!scalar) id = b.reshape(id, folding.shape(b.shape(id)));
  }
  if (inputs == node.inputs) return std::nullopt;
  return b.reshape(b.add(folded(node.op, folding), inputs), output);
}

Result to_channel_axis(Builder& b, const Node& node) { return on_axis(b, node, 1); }

Result to_last_axis(Builder& b, const Node& node) {
  return on_axis(b, node, b.shape(node.output).rank() - 1);
}

}  // namespace edgewise::legalizations
