#include <cmath>

#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

/// Each round takes in as many earlier elements again.
Term scan_by_doubling(Draft& d, const PrefixScan& op, Term x) {
  const Shape shape = d.shape(x);
  const int64_t size = shape[op.axis];
  const bool sums = op.kind == Reduction::sum;
  const auto shifted = [&](Term from, int64_t by) {
    Shape gap = shape;
    gap[op.axis] = by;
    const Term neutral = expanded(d, d.scalar(sums ? 0 : 1, d.dtype(from)), gap);
    const Term kept = d.slice(from, op.axis, op.reverse ? by % size : 0, size - by);
    return d.apply(Concat{op.axis}, op.reverse ? Terms{kept, neutral} : Terms{neutral, kept});
  };
  if (op.exclusive) x = shifted(x, 1);
  for (int64_t by = 1; by < size; by *= 2) {
    x = d.binary(sums ? B::add : B::multiply, x, shifted(x, by));
  }
  return x;
}

Type indices(const Shape& shape) { return {DType::int64, shape, {}}; }

/// For scores [lists, boxes], the best (list, box) pairs that survive. Spare rows name the box
/// after the last.
Term best_survivors(Draft& d, const SelectDetections& op, Term corners, Term scores) {
  const auto [lists, boxes] = d.shape(scores).as<2>();
  const int64_t most = op.max_detections;
  scores = d.reshape(scores, {1, lists, boxes});
  const auto one = [&](float value) { return d.reshape(d.scalar(value), {1}); };
  // ONNX keeps only what is above its threshold.
  const Term kept =
      d.emit("NonMaxSuppression",
             {d.reshape(corners, {1, boxes, 4}), scores,
              d.list({op.max_per_class > 0 ? op.max_per_class : most}), one(op.iou_threshold),
              one(std::nextafter(op.score_threshold, -HUGE_VALF))},
             indices({-1, 3}), {{"center_point_box", flag(false)}});
  const Term spare = expanded(d, d.list({0, 0, boxes}), {most, 3});
  const Term all = d.emit("Concat", {kept, spare}, indices({-1, 3}), {{"axis", int64_t{0}}});
  const Term table = d.apply(Pad{{0, 0, 0}, {0, 0, 1}, Padding::constant, -HUGE_VALF}, {scores});
  const Term keys = d.emit("GatherND", {table, all}, Type::float32({-1}));
  const Term order = spell(d, TopK{most}, {keys}, indices({most}));
  return d.slice(spell(d, Gather{0}, {all, order}, indices({most, 3})), 1, 1, 2);
}

}  // namespace

Term spell(Draft& d, const Reduce& op, const Terms& in, const Type& out) {
  constexpr std::array op_types{"ReduceSum", "ReduceMean", "ReduceMin", "ReduceMax", "ReduceProd"};
  Terms inputs{widened(d, in[0])};
  Attributes attributes{{"keepdims", flag(true)}};
  d.pass("axes", {op.axis}, op.kind == Reduction::sum ? 13 : 18, inputs, attributes);
  const Type wide = d.type(inputs[0]).with_shape(out.shape);
  return d.cast(d.emit(op_types[static_cast<size_t>(op.kind)], inputs, wide, attributes),
                out.dtype);
}

Term spell(Draft& d, const PrefixScan& op, const Terms& in, const Type& out) {
  const Term x = widened(d, in[0]);
  if (op.kind != Reduction::sum || d.opset < 11) {
    return d.cast(scan_by_doubling(d, op, x), out.dtype);
  }
  return d.cast(d.map("CumSum", {x, d.reshape(d.list({op.axis}), {})},
                      {{"exclusive", flag(op.exclusive)}, {"reverse", flag(op.reverse)}}),
                out.dtype);
}

Term spell(Draft& d, const Softmax& op, const Terms& in, const Type& out) {
  if (d.opset >= 13 || AroundAxis(out.shape, op.axis).inner == 1) {
    return d.map("Softmax", in, {{"axis", op.axis}});
  }
  // Before opset 13, it takes in all the axes from its own on.
  const int last = out.shape.rank() - 1;
  Permutation swap = identity_order(last + 1);
  std::swap(swap[op.axis], swap[last]);
  return d.transpose(d.apply(Softmax{last}, {d.transpose(in[0], swap)}), swap);
}

Term spell(Draft& d, const Gain& /*op*/, const Terms& in, const Type& /*out*/) {
  return d.binary(B::add, d.binary(B::multiply, in[0], in[1]), in[2]);
}

Term spell(Draft& d, const LayerNorm& op, const Terms& in, const Type& out) {
  if (d.opset >= 17 && op.axis == out.shape.rank() - 1) {
    const Shape line{out.shape.back()};
    return d.map("LayerNormalization", {in[0], d.reshape(in[1], line), d.reshape(in[2], line)},
                 {{"axis", int64_t{-1}}, {"epsilon", op.epsilon}, {"stash_type", int64_t{1}}});
  }
  const Reduce mean{Reduction::mean, op.axis};
  const Term centred = d.binary(B::subtract, in[0], d.apply(mean, {in[0]}));
  const Term variance = d.apply(mean, {d.with_number(B::power, centred, 2)});
  const Term spread = d.unary(UnaryFunction::sqrt, d.with_number(B::add, variance, op.epsilon));
  return d.binary(B::add, d.binary(B::multiply, d.binary(B::divide, centred, spread), in[1]),
                  in[2]);
}

Term spell(Draft& d, const TopK& op, const Terms& in, const Type& out) {
  if (!op.largest || !d.type(in[0]).is_real()) d.require_opset(11, "this TopK");
  Terms inputs{widened(d, in[0])};
  Attributes attributes{{"axis", int64_t{out.shape.rank() - 1}}};
  if (d.opset >= 10) {
    inputs.push_back(d.list({op.k}));
  } else {
    attributes["k"] = op.k;
  }
  if (d.opset >= 11) attributes.insert({{"largest", flag(op.largest)}, {"sorted", flag(true)}});
  const std::array results{d.type(inputs[0]).with_shape(out.shape), out};
  return d.emit_several("TopK", inputs, results, attributes)[1];
}

Term spell(Draft& d, const SelectDetections& op, const Terms& in, const Type& /*out*/) {
  d.require_opset(11, "selecting detections");
  const int64_t most = op.max_detections;
  const bool per_class = op.max_per_class > 0;
  const Term scores =
      d.transpose(per_class ? in[1] : d.apply(Reduce{Reduction::max, 1}, {in[1]}), {1, 0});
  const Term pairs = best_survivors(d, op, in[0], scores);

  const Term named = d.slice(pairs, 1, 1, 1);
  const Term is_used = d.less(named, d.list({d.shape(in[0])[0]}));
  const Term box = d.apply(Select{}, {is_used, named, d.list({0})});
  const auto of_box = [&](Term table) { return d.apply(GatherSlices{}, {table, box}); };
  const Term class_index = per_class ? d.slice(pairs, 1, 0, 1) : d.apply(TopK{1}, {of_box(in[1])});
  const Term rows = d.apply(Concat{1}, {of_box(in[0]), d.cast(class_index, DType::float32),
                                        d.apply(GatherElements{1}, {of_box(in[1]), class_index}),
                                        expanded(d, d.scalar(1), {most, 1})});
  return d.apply(Select{}, {is_used, rows, d.scalar(0)});
}

}  // namespace edgewise::onnx_format
