#include "cut/views.h"

namespace edgewise {
namespace {

bool holds_items(const Shape& shape, int32_t count) {
  const int axis = first_long_axis(shape);
  return axis < shape.rank() && shape[axis] > 0 && shape[axis] % count == 0;
}

/// Whether the operator leaves the output's `axis` alone, given that its inputs agree with it
/// there.
bool keeps_apart(const Node& node, int axis, int rank) {
  const Traits traits = traits_of(node.op);
  if (traits.spatial || node.as<ConvTranspose>() != nullptr || node.as<Shuffle>() != nullptr) {
    return axis == 0;
  }
  if (const auto* slice = node.as<Slice>()) return slice->steps[axis] == 1;
  if (node.as<MatMul>() != nullptr) return axis < rank - 1;
  if (node.as<Pad>() != nullptr || node.as<Expand>() != nullptr || traits.elementwise) return true;
  return std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.axis; }) return op.axis > axis;
        return false;
      },
      node.op);
}

bool is_itemwise(const Graph& graph, const Node& node, const std::vector<bool>& itemwise,
                 int32_t count) {
  const Shape& shape = graph.shape(node.output);
  const int axis = first_long_axis(shape);
  if (!holds_items(shape, count)) return false;
  const ValueId x = node.inputs[0];
  if (node.as<Reshape>() != nullptr) return itemwise[x];
  if (const auto* transpose = node.as<Transpose>()) {
    return itemwise[x] && transpose->order[axis] == first_long_axis(graph.shape(x));
  }

  const bool broadcasts = traits_of(node.op).elementwise || node.as<MatMul>() != nullptr;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const Shape own = broadcasts ? with_rank(graph.shape(id), shape.rank()) : graph.shape(id);
    // The rows of a product's second operand are summed over, and are not the output's rows.
    const bool summed = node.as<MatMul>() != nullptr && i == 1 && axis == shape.rank() - 2;
    if (graph.constant(id) != nullptr) {
      if (broadcasts ? own[axis] != 1 && !summed : i == 0 || node.as<Concat>() != nullptr) {
        return false;
      }
    } else if (!itemwise[id] || summed || first_long_axis(own) != axis ||
               own[axis] != shape[axis] || (i > 0 && node.as<Gather>() != nullptr)) {
      return false;
    }
  }
  return keeps_apart(node, axis, shape.rank());
}

/// The batch of the first convolution, and that of the first input.
std::vector<int32_t> possible_counts(const Graph& graph) {
  std::vector<int32_t> counts;
  const auto conv = std::ranges::find_if(
      graph.nodes, [](const Node& node) { return node.as<Conv>() != nullptr; });
  if (conv != graph.nodes.end()) {
    counts.push_back(static_cast<int32_t>(graph.shape(conv->output)[0]));
  }
  if (!graph.inputs.empty() && graph.shape(graph.inputs[0]).rank() > 1) {
    counts.push_back(static_cast<int32_t>(graph.shape(graph.inputs[0])[0]));
  }
  std::erase_if(counts, [](int32_t count) { return count < 2; });
  return counts;
}

bool leads_with(const Shape& shape, int32_t count) {
  for (int axis = 1; axis < shape.rank(); ++axis) {
    if (shape.part(0, axis).product() == count) return true;
  }
  return false;
}

/// For each value, whether it holds `count` items, one after another along its first long axis, of
/// which each comes from the same item of the inputs by the same arithmetic.
std::vector<bool> itemwise_values(const Graph& graph, int32_t count) {
  std::vector<bool> itemwise(graph.values.size());
  for (const ValueId id : graph.inputs) itemwise[id] = graph.type(id).elements() % count == 0;
  for (const Node& node : graph.nodes) {
    itemwise[node.output] = is_itemwise(graph, node, itemwise, count);
  }
  return itemwise;
}

}  // namespace

void find_views(Model& model) {
  Description& description = model.description;
  const Graph& graph = model.graph;
  for (const int32_t count : possible_counts(graph)) {
    const std::vector<bool> itemwise = itemwise_values(graph, count);
    const auto is_batch = [&](ValueId id) {
      return itemwise[id] && graph.shape(id).rank() > 0 && graph.shape(id)[0] == count;
    };
    const bool independent = !description.epilogue && std::ranges::all_of(graph.inputs, is_batch) &&
                             std::ranges::all_of(graph.outputs, is_batch);
    const bool convolves = std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return node.as<Conv>() != nullptr && itemwise[node.output];
    });
    if (!independent && !convolves) continue;
    description.views = {count, ViewForm::per_item, independent, {}};
    for (Port& port : description.inputs) {
      // An image whose channels are treated alike is still one image.
      if (port.layout || !leads_with(port.shape, count)) continue;
      port.items = count;
      port.layout = image_layout(port.item_shape());
    }
    return;
  }
}

int32_t batch_at_ends(const Model& model) {
  const auto& [description, graph] = model;
  if (!description.views || description.inputs[0].items == 1) return 1;
  const int32_t count = description.views->count;
  const std::vector<bool> itemwise = itemwise_values(graph, count);
  const std::vector<ValueId> ends = graph.nodes.empty() ? graph.outputs : Network(graph).ends();
  const auto holds_batch = [&](ValueId id) {
    return itemwise[id] && model.graph.shape(id)[0] == count;
  };
  return std::ranges::all_of(ends, holds_batch) ? count : 1;
}

std::vector<bool> per_item_nodes(const Graph& graph, Views& views) {
  const Dataflow flow(graph);
  std::vector<bool> repeats = itemwise_values(graph, views.count);
  const auto repeated = [&](const Node* node) { return repeats[node->output]; };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto readers = flow.consumers(node->output);
    // A rearrangement that only prepares the items' meeting belongs to the part where they meet.
    const bool prepares = traits_of(node->op).moves_data && !views.independent &&
                          std::ranges::none_of(readers, repeated);
    if (node->origin.zone() != Zone::network || prepares || traits_of(node->op).host_only) {
      repeats[node->output] = false;
    }
  }
  for (const Node& node : graph.nodes) {
    const auto readers = flow.consumers(node.output);
    if (repeated(&node) && (readers.empty() || !std::ranges::all_of(readers, repeated))) {
      views.last_tensors.push_back(graph.values[node.output].name);
    }
  }
  return repeats;
}

}  // namespace edgewise
