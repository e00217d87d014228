#include "runtime/steps/step.h"

#include "runtime/steps/copies.h"

namespace edgewise::runtime {
namespace {

void check_plain_operands(const Site& site) {
  const bool copies = traits_of(site.node.op).moves_data;
  for (const Type& type : site.graph.types(site.node.inputs)) {
    require(copies ? !type.is_real() || type.stored_like(site.output())
                   : !type.is_quantized() && !site.output().is_quantized(),
            "a ", operator_name(site.node.op), " cannot convert its operands");
  }
}

/// For operators that only copy, or that take no time worth a kernel.
class PlainStep : public Step {
 public:
  explicit PlainStep(const Site& site) : op_(site.node.op) {}

  std::string_view kernel() const override { return "plain"; }
  void run(const Call& call) const override { evaluate_plain(op_, call.inputs, call.output); }

 private:
  const Operator& op_;
};

}  // namespace

bool converts_operands(const Operator& op) {
  return std::holds_alternative<Unary>(op) || std::holds_alternative<Binary>(op) ||
         std::holds_alternative<Gain>(op) || std::holds_alternative<Pool>(op) ||
         std::holds_alternative<Resize>(op);
}

bool takes_pitches(const Graph& graph, const Node& node) {
  constexpr int64_t worth_a_call = 16;
  const Type& output = graph.type(node.output);
  if (const auto* concat = node.as<Concat>()) return concat->axis == output.shape.rank() - 1;
  if (const auto stretch = stretch_of(graph, node)) return stretch->of_last_axis;
  if (node.as<Lookup>()) return graph.constant(node.inputs[1]) != nullptr;
  if (node.as<Unary>()) return row_length(output) >= worth_a_call;
  return node.as<Conv>() || node.as<Pool>() || node.as<Resize>();
}

std::unique_ptr<Step> make_step(const Site& site) {
  const Node& node = site.node;
  if (traits_of(node.op).integer_sums) {
    require(site.input(0).is_quantized() || !site.output().is_quantized(),
            "a float product cannot quantize its output");
  }
  if (node.as<Conv>()) return make_conv_step(site);
  if (node.as<MatMul>()) return make_matmul_step(site);
  if (node.as<Pool>()) return make_pool_step(site);
  if (node.as<Resize>()) return make_resize_step(site);
  if (node.as<Unary>()) return make_unary_step(site);
  if (node.as<Gain>()) return make_gain_step(site);
  if (node.as<Lookup>()) return make_lookup_step(site);
  if (node.as<Binary>() && site.output().is_real()) return make_binary_step(site);
  if (normalizes_levels(node.op, site.input(0))) return make_level_step(site);
  if (node.as<Softmax>()) return make_softmax_step(site);
  check_plain_operands(site);
  if (node.as<Concat>() || stretch_of(site.graph, node)) return make_copy_step(site);
  if (node.as<LayerNorm>()) return make_layer_norm_step(site);
  if (node.as<Transpose>() || node.as<Slice>()) {
    if (auto step = make_pick_step(site)) return step;
  }
  if (node.as<Transpose>()) return make_transpose_step(site);
  if (auto step = node.as<Pad>() ? make_pad_step(site) : nullptr) return step;
  if (auto step = make_mask_step(site)) return step;
  return std::make_unique<PlainStep>(site);
}

}  // namespace edgewise::runtime
