#include "tasks/detect/heads/selection.h"

namespace edgewise {
namespace {

void raise_score_threshold(Selection& stated, std::optional<float> number) {
  if (number > 0 && number < 1) stated.score_threshold = std::max(stated.score_threshold, number);
}

/// Fast-NMS is spelled with plain operators, on a matrix that holds every pair's overlap.
std::vector<bool> from_overlaps(const Graph& tail) {
  std::vector<bool> picked(tail.values.size());
  std::vector<bool> paired(tail.values.size());
  for (const Node& node : tail.nodes) {
    const auto any = [&](const std::vector<bool>& marks) {
      return std::ranges::any_of(node.inputs, [&](ValueId id) { return marks[id]; });
    };
    const Shape& shape = tail.shape(node.output);
    const auto is_smaller = [&](ValueId id) { return tail.shape(id).product() < shape.product(); };
    picked[node.output] = node.as<TopK>() != nullptr || any(picked);
    paired[node.output] =
        any(paired) ||
        (picked[node.output] && node.as<Binary>() != nullptr && shape.rank() > 1 &&
         shape.back() == shape[shape.rank() - 2] && std::ranges::all_of(node.inputs, is_smaller));
  }
  return paired;
}

void read_comparison(const Graph& tail, const Node& node, bool of_overlaps, Selection& stated) {
  if (!of_overlaps) return raise_score_threshold(stated, tail.number(node.inputs[0]));
  for (const ValueId id : node.inputs) {
    if (tail.number(id) > 0 && tail.number(id) < 1) stated.iou_threshold = tail.number(id);
  }
}

/// An input of an epilogue's node, if it is a constant of one element.
std::optional<float> number_at(const Model& model, const onnx_format::FileNode& node,
                               size_t input) {
  const std::vector<std::string>& names = model.description.epilogue->inputs;
  const auto found = input < node.inputs.size()
                         ? std::find(names.begin(), names.end(), node.inputs[input])
                         : names.end();
  const Tensor* tensor = found != names.end()
                             ? model.graph.constant(model.graph.outputs[found - names.begin()])
                             : nullptr;
  if (tensor == nullptr || tensor->elements() != 1) return std::nullopt;
  return tensor->converted(DType::float32).values<float>()[0];
}

void read_body(const Model& model, const onnx_format::Body& body, Selection& stated) {
  for (const onnx_format::FileNode& node : body.nodes) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* branch = std::get_if<std::shared_ptr<const onnx_format::Body>>(&value)) {
        read_body(model, **branch, stated);
      }
    }
    if (node.op_type == "TopK") stated.tail = Tail::topk;
    if (node.op_type != "NonMaxSuppression") continue;
    if (const std::optional<float> most = number_at(model, node, 2); most > 0 && most < 1e6F) {
      stated.max_per_class = static_cast<int32_t>(*most);
    }
    stated.iou_threshold = number_at(model, node, 3);
    raise_score_threshold(stated, number_at(model, node, 4));
  }
}

}  // namespace

Selection stated_selection(const Model& model, const Graph& tail) {
  Selection stated;
  const std::vector<bool> of_overlaps = from_overlaps(tail);
  for (const Node& node : tail.nodes) {
    if (node.as<Compare>() != nullptr) {
      read_comparison(tail, node, of_overlaps[node.output], stated);
    }
    if (node.as<TopK>() != nullptr && node.as<TopK>()->k > 1) stated.tail = Tail::topk;
    const auto* op = node.as<SelectDetections>();
    if (op == nullptr) continue;
    stated.iou_threshold = op->iou_threshold;
    stated.every_class = op->max_per_class > 0;
    stated.across_classes = !stated.every_class;
    if (stated.every_class) stated.max_per_class = op->max_per_class;
    // TensorFlow's exporter writes 1e-8 for no threshold.
    if (op->score_threshold > 1e-3F) stated.score_threshold = op->score_threshold;
  }
  if (const auto& epilogue = model.description.epilogue) read_body(model, epilogue->body, stated);
  return stated;
}

}  // namespace edgewise
