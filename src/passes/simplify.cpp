#include "passes/passes.h"
#include "passes/rewriter.h"

namespace edgewise {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// `x function constant`, with the constant on either side if the order makes no difference.
struct WithConstant {
  B function;
  ValueId x;
  ValueId constant;
};

std::optional<WithConstant> with_constant(const Rewriter& r, const Node& node) {
  const auto* binary = node.as<Binary>();
  if (binary == nullptr || r.type(node.inputs[0]).dtype != DType::float32) return std::nullopt;
  const bool commutes = binary->function == B::add || binary->function == B::multiply;
  for (const size_t side : {1, 0}) {
    const ValueId x = node.inputs[1 - side];
    const bool keeps_shape = broadcast(r.shape(x), r.shape(node.inputs[side])) == r.shape(x);
    if (r.graph.constant(node.inputs[side]) != nullptr && keeps_shape && (side == 1 || commutes)) {
      return WithConstant{binary->function, x, node.inputs[side]};
    }
  }
  return std::nullopt;
}

bool nearly(float a, float b) { return std::abs(a - b) <= 1e-6F * std::abs(b); }

/// The x of `x function value`.
std::optional<ValueId> operand_of(const Rewriter& r, const Node& node, B function, float value) {
  const auto match = with_constant(r, node);
  if (!match || match->function != function) return std::nullopt;
  const auto values = r.graph.constant(match->constant)->values<float>();
  return values.size() == 1 && nearly(values[0], value) ? std::optional(match->x) : std::nullopt;
}

std::optional<Node> mergeable_unary(const Rewriter& r, ValueId id, const Pointwise& f) {
  std::optional<Node> node = r.mergeable<Unary>(id);
  if (!node) return std::nullopt;
  const Unary& op = *node->as<Unary>();
  return op.function == f.function && nearly(op.alpha, f.alpha) && nearly(op.beta, f.beta)
             ? node
             : std::nullopt;
}

bool is_product(const Node& node) {
  return node.as<Binary>() != nullptr && node.as<Binary>()->function == B::multiply;
}

constexpr Pointwise hard_gate{U::hard_sigmoid, 1.0F / 6, 0.5F};

/// conv(x) * c and conv(x) + c, with one c for each channel. BatchNorm arrives as these two.
std::optional<ValueId> fold_affine_into_conv(Rewriter& r, const Node& node) {
  const auto match = with_constant(r, node);
  if (!match) return std::nullopt;
  const bool scales = match->function == B::multiply || match->function == B::divide;
  const bool shifts = match->function == B::add || match->function == B::subtract;
  std::optional<Node> conv = r.mergeable<Conv>(match->x);
  if (!conv) conv = r.mergeable<ConvTranspose>(match->x);
  const int64_t count = r.type(match->constant).elements();
  if (!conv || !(scales || shifts) || with_rank(r.shape(match->constant), 4)[1] != count) {
    return std::nullopt;
  }

  r.absorb(*conv);
  ValueId weights = conv->inputs[1];
  if (scales) {
    weights = r.binary(match->function, weights, r.reshape(match->constant, {count, 1, 1, 1}));
  }
  const ValueId bias =
      r.binary(match->function, conv->inputs[2], r.reshape(match->constant, {count}));
  return r.add(conv->op, {conv->inputs[0], weights, bias});
}

std::optional<ValueId> fold_pad_into_conv(Rewriter& r, const Node& node) {
  if (node.as<Conv>() == nullptr) return std::nullopt;
  const std::optional<Node> source = r.mergeable<Pad>(node.inputs[0]);
  if (!source) return std::nullopt;
  const Pad& pad = *source->as<Pad>();
  const bool only_spatial =
      pad.before.part(0, 2) == PerAxis{0, 0} && pad.after.part(0, 2) == PerAxis{0, 0};
  if (pad.mode != Padding::constant || pad.value != 0 || !only_spatial) return std::nullopt;

  Conv conv = *node.as<Conv>();
  for (const auto& [slide, axis] : {std::pair{&conv.window.y, 2}, std::pair{&conv.window.x, 3}}) {
    slide->pad_before = static_cast<int32_t>(slide->pad_before + pad.before[axis]);
    slide->pad_after = static_cast<int32_t>(slide->pad_after + pad.after[axis]);
  }
  r.absorb(*source);
  return r.add(conv, {source->inputs[0], node.inputs[1], node.inputs[2]});
}

/// x * sigmoid(x), x * hard_sigmoid(x) and x * tanh(softplus(x)).
std::optional<ValueId> fuse_gated_activation(Rewriter& r, const Node& node) {
  if (!is_product(node)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const ValueId x = node.inputs[side];
    const ValueId gate = node.inputs[1 - side];
    for (const auto& [f, fused] :
         {std::pair{Pointwise{U::sigmoid}, U::silu}, std::pair{hard_gate, U::hard_swish}}) {
      if (const auto source = mergeable_unary(r, gate, f); source && source->inputs[0] == x) {
        r.absorb(*source);
        return r.unary(fused, x);
      }
    }
    const auto tanh = mergeable_unary(r, gate, {U::tanh});
    const auto softplus = tanh ? mergeable_unary(r, tanh->inputs[0], {U::softplus}) : std::nullopt;
    if (softplus && softplus->inputs[0] == x) {
      r.absorb(*tanh);
      r.absorb(*softplus);
      return r.unary(U::mish, x);
    }
  }
  return std::nullopt;
}

/// clip(x + 3, 0, 6).
struct ShiftedRelu6 {
  Node shift;
  Node clip;
  ValueId x;
};

std::optional<ShiftedRelu6> shifted_relu6(const Rewriter& r, ValueId id) {
  const auto clip = mergeable_unary(r, id, {U::clip, 0, 6});
  const auto shift = clip ? r.mergeable<Binary>(clip->inputs[0]) : std::nullopt;
  const auto x = shift ? operand_of(r, *shift, B::add, 3) : std::nullopt;
  return x ? std::optional(ShiftedRelu6{*shift, *clip, *x}) : std::nullopt;
}

/// clip(x + 3, 0, 6) / 6, and the same with a factor x inside.
std::optional<ValueId> fuse_hard_activation(Rewriter& r, const Node& node) {
  std::optional<ValueId> dividend = operand_of(r, node, B::divide, 6);
  if (!dividend) dividend = operand_of(r, node, B::multiply, 1.0F / 6);
  if (!dividend) return std::nullopt;
  const auto fuse = [&](const ShiftedRelu6& gate, const Pointwise& f) {
    r.absorb(gate.clip);
    r.absorb(gate.shift);
    return r.add(Unary{f}, {gate.x});
  };
  if (const auto gate = shifted_relu6(r, *dividend)) return fuse(*gate, hard_gate);

  const std::optional<Node> product = r.mergeable<Binary>(*dividend);
  if (!product || !is_product(*product)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    if (const auto gate = shifted_relu6(r, product->inputs[side]);
        gate && gate->x == product->inputs[1 - side]) {
      r.absorb(*product);
      return fuse(*gate, {U::hard_swish});
    }
  }
  return std::nullopt;
}

}  // namespace

Graph simplify(const Graph& graph) {
  constexpr std::array rules{
      Rule{"fold-affine-into-conv", fold_affine_into_conv},
      Rule{"fold-pad-into-conv", fold_pad_into_conv},
      Rule{"fuse-gated-activation", fuse_gated_activation},
      Rule{"fuse-hard-activation", fuse_hard_activation},
  };
  return rewrite(graph, rules);
}

}  // namespace edgewise
