#include "runtime/steps/post_ops.h"

#include "ir/emulator.h"

namespace edgewise::runtime {

using Kind = kernels::PostOp::Kind;

PostOps::PostOps(const Site& site, int64_t together, int64_t padding)
    : inputs_(site.node.inputs.size()) {
  for (const Fused& fused : site.fused) add(site, fused, together, padding);
  store_.encoding = encoding_of(site.output());
  store_.output.encoding = encoding_of(site.graph.type(site.result()));
  store_.output_pitch = site.pitch(site.result()) * together;
  absorb_last_clamp();
  store_.ops = ops_.data();
  store_.op_count = static_cast<int>(ops_.size());
}

void PostOps::add(const Site& site, const Fused& fused, int64_t together, int64_t padding) {
  const Node& node = *fused.node;
  const Type& result = site.graph.type(node.output);
  kernels::PostOp& op = ops_.emplace_back();
  Operand& operand = operands_.emplace_back();
  op.result = encoding_of(result);
  if (const auto* function = node.as<Unary>()) {
    op.function = *function;
  } else if (node.as<Lookup>() != nullptr) {
    op.kind = Kind::table;
    operand.table = site.graph.constant(node.inputs[1])->view().data();
  } else if (node.as<Gain>() != nullptr) {
    op.kind = Kind::gain;
    for (const size_t index : {1, 2}) {
      const Tensor line = in_steps_of(result, *site.graph.constant(node.inputs[index]));
      op.pitch = std::ssize(operand.constants) * kernels::word_size;
      for (int64_t row = 0; row < together; ++row) append(operand.constants, line.values<float>());
      operand.constants.resize(operand.constants.size() + padding);
    }
  } else {
    const Type& type = site.graph.type(fused.operand.value());
    op.kind = node.is(BinaryFunction::add) ? Kind::add : Kind::multiply;
    op.operand = encoding_of(type);
    op.repeats = type.elements() == 1;
    operand.input = inputs_++;
    operand.rows = type.elements() / row_length(type);
    op.pitch = operand.rows > 1 ? site.pitch(*fused.operand) * together : 0;
  }
}

/// The commonest activations need no pass of their own.
void PostOps::absorb_last_clamp() {
  if (ops_.empty() || ops_.back().kind != Kind::function) return;
  const auto [function, alpha, beta] = ops_.back().function;
  kernels::PostOp* earlier = ops_.size() > 1 ? &ops_[ops_.size() - 2] : nullptr;
  const kernels::Encoding from = earlier != nullptr ? earlier->result : store_.encoding;
  const kernels::Encoding to = ops_.back().result;
  const bool is_relu = function == UnaryFunction::relu;
  if (!from.quantized && !to.quantized && (is_relu || function == UnaryFunction::clip)) {
    store_.low = is_relu ? 0 : alpha;
    if (!is_relu) store_.high = beta;
    return ops_.pop_back();
  }
  // Where the lowest level is 0, saturation does the work of a ReLU.
  if (!is_relu || !to.quantized || to.zero_point != 0) return;
  if (!from.quantized && earlier != nullptr && earlier->kind != Kind::gain) {
    earlier->result = to;
  } else if (from != to) {
    return;
  }
  ops_.pop_back();
}

kernels::Store PostOps::store(const Call& call, int64_t row, int64_t column) const {
  kernels::Store store = store_;
  store.output.data =
      call.output.data() + row * store.output_pitch + column * size_of(store.output.encoding);
  for (size_t i = 0; i < ops_.size(); ++i) {
    const kernels::PostOp& op = ops_[i];
    const Operand& operand = operands_[i];
    if (op.kind == Kind::gain) {
      store.operands[i] = reinterpret_cast<const std::byte*>(&operand.constants[column]);
    } else if (op.kind == Kind::add || op.kind == Kind::multiply) {
      const int64_t offset = row % operand.rows * op.pitch + column * size_of(op.operand);
      store.operands[i] = call.inputs[operand.input].data() + (op.repeats ? 0 : offset);
    } else {
      store.operands[i] = operand.table;
    }
  }
  return store;
}

bool rows_can_join(const Site& site) {
  const auto is_whole = [&](ValueId id) {
    const Type& type = site.graph.type(id);
    return type.elements() == site.output().elements() && site.pitch(id) == dense_pitch(type);
  };
  return is_whole(site.result()) && std::ranges::all_of(site.fused, [&](const Fused& fused) {
           return !fused.operand || site.graph.type(*fused.operand).elements() == 1 ||
                  is_whole(*fused.operand);
         });
}

}  // namespace edgewise::runtime
