#include <map>

#include "passes/rules.h"

namespace edgewise::rules {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// The tensor and axis that a statistic is taken over.
struct Line {
  ValueId x = 0;
  int64_t axis = 0;
  bool operator==(const Line& other) const = default;
};

/// Reads the parts of a normalization, and remembers the nodes that it has looked at.
class Matcher {
 public:
  explicit Matcher(Rewriter& r) : r_(r) {}

  template <class Function>
  std::optional<std::vector<ValueId>> operands(ValueId id, Function function) {
    const std::optional<Node> node = r_.before(id);
    if (!node || !node->is(function)) return std::nullopt;
    seen_[id] = *node;
    return node->inputs;
  }

  std::optional<Line> mean(ValueId id) {
    const std::optional<Node> node = r_.before<Reduce>(id);
    if (!node || node->as<Reduce>()->kind != Reduction::mean) return std::nullopt;
    seen_[id] = *node;
    return Line{node->inputs[0], node->as<Reduce>()->axis};
  }

  /// x - mean(x).
  std::optional<Line> centred(ValueId id) {
    const auto in = operands(id, B::subtract);
    const std::optional<Line> line = in ? mean((*in)[1]) : std::nullopt;
    return line && line->x == (*in)[0] ? line : std::nullopt;
  }

  /// (variance + epsilon) to the power of 1/2, or with `inverse` of -1/2.
  std::optional<Line> deviation(ValueId id, bool inverse) {
    if (const auto in = operands(id, B::power)) {
      return r_.graph.number((*in)[1]) == (inverse ? -0.5F : 0.5F) ? padded_variance((*in)[0])
                                                                   : std::nullopt;
    }
    if (inverse) {
      const auto in = operands(id, B::divide);
      return in && r_.graph.number((*in)[0]) == 1.0F ? deviation((*in)[1], false) : std::nullopt;
    }
    const auto in = operands(id, U::sqrt);
    return in ? padded_variance((*in)[0]) : std::nullopt;
  }

  /// Adds the LayerNorm, or gives null if `gain` or `bias` is no constant along the line.
  Result fuse(const Line& line, ValueId gain, ValueId bias) {
    const LayerNorm op{line.axis, epsilon_};
    const Shape shape = op.line_of(r_.shape(line.x));
    if (r_.shape(line.x) != r_.result_type().shape || r_.type(line.x).dtype != DType::float32) {
      return std::nullopt;
    }
    std::vector<ValueId> inputs{line.x};
    for (const ValueId id : {gain, bias}) {
      if (r_.graph.constant(id) == nullptr || broadcast(r_.shape(id), shape) != shape) {
        return std::nullopt;
      }
      inputs.push_back(
          r_.add(Expand{shape}, {r_.reshape(id, with_rank(r_.shape(id), shape.rank()))}));
    }
    for (auto entry = seen_.rbegin(); entry != seen_.rend(); ++entry) r_.absorb(entry->second);
    return r_.add(op, std::move(inputs));
  }

 private:
  std::optional<Line> padded_variance(ValueId id) {
    const auto in = operands(id, B::add);
    if (!in) return std::nullopt;
    const size_t side = r_.graph.number((*in)[0]) ? 0 : 1;
    const std::optional<float> epsilon = r_.graph.number((*in)[side]);
    const std::optional<Line> squares = epsilon ? mean((*in)[1 - side]) : std::nullopt;
    const auto factors = squares ? operands(squares->x, B::multiply) : std::nullopt;
    const std::optional<Line> line = factors ? centred((*factors)[0]) : std::nullopt;
    if (!line || line != centred((*factors)[1]) || line->axis != squares->axis) return std::nullopt;
    epsilon_ = *epsilon;
    return line;
  }

  Rewriter& r_;
  std::map<ValueId, Node> seen_;
  float epsilon_ = 0;
};

/// The operand of a product that is not `known`.
std::optional<ValueId> other_factor(Matcher& match, ValueId product, ValueId known) {
  const auto in = match.operands(product, B::multiply);
  if (!in || ((*in)[0] != known && (*in)[1] != known)) return std::nullopt;
  return (*in)[(*in)[0] == known ? 1 : 0];
}

}  // namespace

/// (x - mean) / deviation, or times its inverse.
Result fuse_layer_norm(Rewriter& r, const Node& node) {
  const bool product = node.is(B::multiply);
  if (!product && !node.is(B::divide)) return std::nullopt;
  for (size_t side = 0; side < (product ? 2 : 1); ++side) {
    Matcher match(r);
    const std::optional<Line> line = match.centred(node.inputs[side]);
    if (line && line == match.deviation(node.inputs[1 - side], product)) {
      return match.fuse(*line, r.scalar(1), r.scalar(0));
    }
  }
  return std::nullopt;
}

/// x * k + (bias - mean * k), where k is the inverse deviation, perhaps times a gain.
Result fuse_keras_layer_norm(Rewriter& r, const Node& node) {
  if (!node.is(B::add)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    Matcher match(r);
    const auto shift = match.operands(node.inputs[side], B::subtract);
    const auto scaled_mean = shift ? match.operands((*shift)[1], B::multiply) : std::nullopt;
    if (!scaled_mean) continue;
    const size_t mean_side = match.mean((*scaled_mean)[0]) ? 0 : 1;
    const std::optional<Line> line = match.mean((*scaled_mean)[mean_side]);
    const ValueId k = (*scaled_mean)[1 - mean_side];
    if (!line || other_factor(match, node.inputs[1 - side], k) != line->x) continue;
    const std::vector<ValueId> factors =
        match.operands(k, B::multiply).value_or(std::vector{k, r.scalar(1)});
    const size_t gain_side = r.graph.constant(factors[0]) != nullptr ? 0 : 1;
    if (match.deviation(factors[1 - gain_side], true) == line) {
      return match.fuse(*line, factors[gain_side], (*shift)[0]);
    }
  }
  return std::nullopt;
}

Result fold_affine_into_layer_norm(Rewriter& r, const Node& node) {
  const auto match = with_constant(r, node);
  const auto norm = match && (match->scales() || match->shifts()) ? r.mergeable<LayerNorm>(match->x)
                                                                  : std::nullopt;
  if (!norm ||
      broadcast(r.shape(match->constant), r.shape(norm->inputs[1])) != r.shape(norm->inputs[1])) {
    return std::nullopt;
  }
  r.absorb(*norm);
  const ValueId gain = match->scales() ? r.binary(match->function, norm->inputs[1], match->constant)
                                       : norm->inputs[1];
  return r.add(norm->op, {norm->inputs[0], gain,
                          r.binary(match->function, norm->inputs[2], match->constant)});
}

}  // namespace edgewise::rules
