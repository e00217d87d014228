#include <cctype>
#include <map>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Einsum as transposes, sums and matrix products, from left to right.

namespace edgewise::onnx_format {
namespace {

/// One character for each axis. Digits stand for the axes of an ellipsis, aligned at the end.
using Labels = std::string;

constexpr std::string_view ellipsis_labels = "01234567";
static_assert(ellipsis_labels.size() == max_rank);

struct Operand {
  ValueId value;
  Labels labels;
};

/// Those of `labels` that are, or are not, among `others`.
Labels filtered(Labels labels, const Labels& others, bool among) {
  std::erase_if(labels, [&](char label) { return contains(others, label) != among; });
  return labels;
}

/// A term of the equation, with any ellipsis standing for `hidden` axes.
Labels spelled_out(std::string_view term, int64_t hidden) {
  Labels labels(term);
  const size_t dots = labels.find("...");
  if (dots != Labels::npos) labels.erase(dots, 3);
  require(hidden >= 0 && std::all_of(labels.begin(), labels.end(),
                                     [](unsigned char c) { return std::isalpha(c) != 0; }),
          "the term `", term, "` is malformed or too long");
  if (dots != Labels::npos) labels.insert(dots, ellipsis_labels.substr(max_rank - hidden));
  return labels;
}

class Einsum {
 public:
  explicit Einsum(Conversion& c) : b_(c.b) {
    std::string equation = c.text("equation", "");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const auto terms = split(std::string_view(equation).substr(0, arrow), ',');
    require(terms.size() == c.inputs.size(), "the equation `", equation, "` does not fit ",
            counted(c.inputs.size(), "input"));
    Labels all;
    for (size_t i = 0; i < terms.size(); ++i) all += add_operand(terms[i], c.input(i));
    const int64_t hidden = std::count_if(ellipsis_labels.begin(), ellipsis_labels.end(),
                                         [&](char label) { return contains(all, label); });
    if (arrow != std::string::npos) {
      result_ = spelled_out(equation.substr(arrow + 2), hidden);
    } else {
      result_ = ellipsis_labels.substr(max_rank - hidden);
      for (const auto& [label, size] : sizes_) {
        if (!contains(result_, label) && all.find(label) == all.rfind(label)) result_ += label;
      }
    }
    for (const char label : result_) {
      require(contains(all, label) && result_.find(label) == result_.rfind(label),
              "the result of `", equation, "` has an unknown or repeated label");
    }
  }

  ValueId result() {
    for (Operand& operand : operands_) operand = without_broadcast(diagonal(operand));
    Operand product = operands_[0];
    for (size_t next = 1; next < operands_.size(); ++next) {
      Labels needed = result_;
      for (size_t later = next + 1; later < operands_.size(); ++later) {
        needed += operands_[later].labels;
      }
      product = contracted(product, operands_[next], needed);
    }
    return transposed(summed(product, result_), result_);
  }

 private:
  Labels add_operand(std::string_view term, ValueId value) {
    const Shape shape = b_.shape(value);
    const bool has_ellipsis = term.find("...") != std::string_view::npos;
    Labels labels = spelled_out(term, has_ellipsis ? shape.rank() + 3 - std::ssize(term) : 0);
    require(std::ssize(labels) == shape.rank(), "the term `", term, "` does not fit the shape ",
            shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      int64_t& size = sizes_.emplace(labels[axis], 1).first->second;
      size = broadcast({size}, {shape[axis]})[0];
    }
    operands_.push_back({value, labels});
    return labels;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    check_shape(shape);
    return shape;
  }

  ValueId transposed(const Operand& x, const Labels& wanted) {
    Permutation order;
    for (const char label : wanted) order.push_back(static_cast<int64_t>(x.labels.find(label)));
    return b_.transpose(x.value, order);
  }

  /// Merges the axes that share a label.
  Operand diagonal(Operand x) {
    for (const char label : Labels(x.labels)) {
      const auto first = static_cast<int>(x.labels.find(label));
      const auto second = static_cast<int>(x.labels.rfind(label));
      if (first == second) continue;
      const Shape from = b_.shape(x.value);
      const int64_t size = from[first];
      require(from[second] == size, "the shape ", from, " has no such diagonal");
      Shape merged;
      for (int axis = 0; axis < from.rank(); ++axis) {
        if (axis != second) merged.push_back(axis == first ? size * size : from[axis]);
      }
      x.value = b_.reshape(moved_axis(b_, x.value, second, first + 1), merged);
      x.value = sliced(b_, x.value, first, 0, size, size + 1);
      x.labels.erase(second, 1);
    }
    return x;
  }

  /// Drops the axes of size 1 that are longer in another operand.
  Operand without_broadcast(const Operand& x) {
    Labels kept;
    for (int axis = 0; axis < std::ssize(x.labels); ++axis) {
      if (b_.shape(x.value)[axis] == sizes_.at(x.labels[axis])) kept += x.labels[axis];
    }
    return {b_.reshape(x.value, shape_of(kept)), kept};
  }

  /// Sums over the labels that are not `needed`.
  Operand summed(const Operand& x, const Labels& needed) {
    PerAxis axes;
    for (int axis = 0; axis < std::ssize(x.labels); ++axis) {
      if (!contains(needed, x.labels[axis])) axes.push_back(axis);
    }
    const Labels kept = filtered(x.labels, needed, true);
    return {b_.reshape(reduced(b_, Reduction::sum, x.value, axes), shape_of(kept)), kept};
  }

  ValueId matrices(const Operand& x, const Labels& batch, const Labels& rows,
                   const Labels& columns) {
    const Shape shape{shape_of(batch).product(), shape_of(rows).product(),
                      shape_of(columns).product()};
    return b_.reshape(transposed(x, batch + rows + columns), shape.part(batch.empty() ? 1 : 0, 3));
  }

  Operand contracted(Operand left, Operand right, const Labels& needed) {
    left = summed(left, needed + right.labels);
    right = summed(right, needed + left.labels);
    const Labels shared = filtered(left.labels, right.labels, true);
    const Labels batch = filtered(shared, needed, true);
    const Labels depth = filtered(shared, needed, false);
    const Labels rows = filtered(left.labels, shared, false);
    const Labels columns = filtered(right.labels, shared, false);
    const ValueId first = matrices(left, batch, rows, depth);
    const ValueId product = matrix_product(b_, first, matrices(right, batch, depth, columns));
    const Labels labels = batch + rows + columns;
    return {b_.reshape(product, shape_of(labels)), labels};
  }

  Builder& b_;
  std::vector<Operand> operands_;
  std::map<char, int64_t> sizes_;
  Labels result_;
};

}  // namespace

Converters einsum_converters() {
  return {
      {"Einsum", [](Conversion& c) { return Einsum(c).result(); }},
  };
}

}  // namespace edgewise::onnx_format
