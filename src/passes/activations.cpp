#include <cmath>
#include <map>
#include <set>

#include "passes/rules.h"

// Exporters spell an activation in many orders and with many constants. So nothing here matches a
// spelling: nodes that compute a function of one tensor are sampled, and compared with each known
// one.

namespace edgewise::rules {
namespace {

using U = UnaryFunction;

constexpr std::array known{
    Pointwise{U::silu}, Pointwise{U::hard_swish}, Pointwise{U::hard_sigmoid, 1.0F / 6, 0.5F},
    Pointwise{U::gelu}, Pointwise{U::gelu_tanh},  Pointwise{U::mish}};

/// Dense where the functions bend, and far out on both sides, where a clip would show.
const std::vector<float>& sample_points() {
  static const std::vector<float> points = [] {
    std::vector<float> list;
    for (int step = -48; step <= 48; ++step) list.push_back(static_cast<float>(step) * 0.171F);
    for (const float far : {12.0F, 30.0F, 80.0F, 1e3F, 1e6F, 1e12F}) {
      list.insert(list.end(), {far, -far});
    }
    return list;
  }();
  return points;
}

/// Pointwise nodes, last first, that compute a function of the values in `frontier`.
struct Cone {
  std::vector<Node> nodes;
  std::set<ValueId> frontier;

  /// False if the node is not pointwise, or has a constant that is more than one number.
  bool take(const Rewriter& r, const Node& node) {
    if (node.as<Unary>() == nullptr && node.as<Binary>() == nullptr) return false;
    if (node.is(U::fake_quantize)) return false;
    frontier.erase(node.output);
    for (const ValueId id : node.inputs) {
      if (r.type(id).dtype != DType::float32) return false;
      if (r.graph.constant(id) == nullptr) {
        frontier.insert(id);
      } else if (!r.graph.number(id)) {
        return false;
      }
    }
    nodes.push_back(node);
    return true;
  }

  float at(const Rewriter& r, float x) const {
    std::map<ValueId, float> values{{*frontier.begin(), x}};
    float y = 0;
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const auto operand = [&](size_t i) {
        return r.graph.number(node->inputs[i]).value_or(values[node->inputs[i]]);
      };
      y = node->as<Unary>() != nullptr
              ? scalar::apply(*node->as<Unary>(), operand(0))
              : scalar::apply(node->as<Binary>()->function, operand(0), operand(1));
      values[node->output] = y;
    }
    return y;
  }

  bool computes(const Rewriter& r, const Pointwise& f) const {
    return std::all_of(sample_points().begin(), sample_points().end(), [&](float x) {
      const float expected = scalar::apply(f, x);
      return std::abs(at(r, x) - expected) <= 2e-6F * (1 + std::abs(expected));
    });
  }
};

}  // namespace

Result fuse_activation(Rewriter& r, const Node& node) {
  constexpr size_t most_nodes = 12;
  const Shape shape = r.result_type().shape;
  Cone cone;
  Node last = node;
  last.output = -1;  // It still has the number from the graph that is being copied.
  if (node.as<Unary>() != nullptr && !node.is(U::clip)) return std::nullopt;
  if (!cone.take(r, last)) return std::nullopt;
  while (cone.nodes.size() < most_nodes && !cone.frontier.empty()) {
    const std::optional<Node> next = r.before(*cone.frontier.rbegin());
    if (!next || !cone.take(r, *next)) break;
    const ValueId x = *cone.frontier.begin();
    if (cone.frontier.size() > 1 || r.shape(x) != shape) continue;
    for (const Pointwise& f : known) {
      if (!cone.computes(r, f)) continue;
      for (const Node& part : std::span(cone.nodes).subspan(1)) r.absorb(part);
      return r.add(Unary{f}, {x});
    }
  }
  return std::nullopt;
}

}  // namespace edgewise::rules
