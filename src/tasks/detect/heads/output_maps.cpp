#include "tasks/detect/heads/output_maps.h"

#include <cmath>
#include <set>

#include "cut/views.h"

namespace edgewise {
namespace {

bool passes(const Node& node, const Dataflow& flow) {
  if (node.is(UnaryFunction::fake_quantize)) return !comes_from_layer(flow, node.output);
  return node.as<Reshape>() != nullptr || node.as<Transpose>() != nullptr ||
         node.as<Concat>() != nullptr || node.as<Slice>() != nullptr ||
         node.as<Softmax>() != nullptr || node.is(UnaryFunction::sigmoid);
}

std::optional<std::pair<int64_t, int64_t>> channels_taken(const Node& node, const Shape& from) {
  const auto* slice = node.as<Slice>();
  if (slice == nullptr || from.rank() != 4 || slice->steps[1] != 1 ||
      Slice::whole(from).along(1, 0, slice->shape[1]).shape != slice->shape) {
    return std::nullopt;
  }
  return std::pair{slice->starts[1], slice->shape[1]};
}

/// Whether halving both sides of the input equally often gives this size, rounding either way.
bool is_grid_size(int64_t height, int64_t width, InputSize input) {
  for (int64_t stride = 1; stride <= 512; stride *= 2) {
    if (std::abs(height * stride - input[1]) < stride &&
        std::abs(width * stride - input[0]) < stride) {
      return true;
    }
  }
  return false;
}

/// The map whose axes are, in the tensor: anchors (or -1), channels, rows and columns.
HeadMap map_with_axes(ValueId id, const Shape& shape, std::array<int, 4> axes) {
  const Strides strides = dense_strides(shape);
  const auto [anchors, channels, rows, columns] = axes;
  return {id,
          shape[channels],
          shape[rows],
          shape[columns],
          {{},
           0,
           0,
           anchors < 0 ? 0 : strides[anchors],
           strides[rows],
           strides[columns],
           strides[channels]},
          anchors < 0 ? 0 : shape[anchors]};
}

/// A list of candidates, each a row or a column, divided into the levels of a plan.
std::vector<HeadMap> maps_in_list(ValueId id, const Shape& shape, InputSize input,
                                  const FamilyTraits& family) {
  const Strides strides = dense_strides(shape);
  for (const int axis : {1, 2}) {
    for (const std::vector<LevelPlan>& plan : family.plans) {
      std::vector<HeadMap> maps;
      const int64_t step = strides[axis];
      int64_t first = 0;
      for (const auto [stride, anchors] : plan) {
        const int64_t height = ceil_div(input[1], stride);
        const int64_t width = ceil_div(input[0], stride);
        const int64_t cell = family.anchors_adjacent ? anchors * step : step;
        const int64_t anchor = family.anchors_adjacent ? step : height * width * step;
        maps.push_back({id,
                        shape[3 - axis],
                        height,
                        width,
                        {{}, 0, first * step, anchor, width * cell, cell, strides[3 - axis]},
                        anchors});
        first += height * width * anchors;
      }
      if (first == shape[axis]) return maps;
    }
  }
  reject("no usual strides give the candidates of a tensor of shape ", shape,
         ", so give --strides");
}

/// Whether a list is multiplied by one number for each candidate, as by its stride.
bool is_scaled_by_candidate(const Graph& graph, const Dataflow& flow, ValueId id) {
  const Node* node = flow.producer(id);
  const Shape& shape = graph.shape(id);
  if (node == nullptr || !node->is(BinaryFunction::multiply) || shape.rank() != 3) return false;
  return std::ranges::any_of(node->inputs, [&](ValueId factor) {
    return graph.constant(factor) != nullptr &&
           graph.type(factor).elements() == std::max(shape[1], shape[2]);
  });
}

std::vector<HeadMap> maps_by_shape(ValueId id, const Shape& shape, InputSize input,
                                   const FamilyTraits& family, bool channels_last) {
  if (shape.rank() == 2 || shape.rank() == 3) {
    return maps_in_list(id, with_rank(shape, 3), input, family);
  }
  using Axes = std::array<int, 4>;
  std::vector<Axes> choices;
  if (shape.rank() == 4) choices = {{-1, 1, 2, 3}, {-1, 3, 1, 2}};
  if (shape.rank() == 5) choices = {{1, 4, 2, 3}, {3, 4, 1, 2}, {1, 2, 3, 4}};
  if (shape.rank() == 4 && channels_last) std::swap(choices[0], choices[1]);
  for (const Axes& axes : choices) {
    if (shape[0] == 1 && is_grid_size(shape[axes[2]], shape[axes[3]], input)) {
      return {map_with_axes(id, shape, axes)};
    }
  }
  reject("a tensor of shape ", shape, " is not a grid over an input of ", input[0], "x", input[1]);
}

}  // namespace

bool comes_from_layer(const Dataflow& flow, ValueId id) {
  const Node* node = flow.producer(id);
  if (node != nullptr && node->is(UnaryFunction::fake_quantize)) {
    node = flow.producer(node->inputs[0]);
  }
  return node != nullptr && (node->as<Conv>() != nullptr || node->as<ConvTranspose>() != nullptr);
}

std::vector<ValueId> outputs_with_own_layers(const Graph& graph) {
  const Network network(graph);
  const std::vector<ValueId> ends = network.ends();
  const auto ends_of = [&](ValueId id) { return needed_for(graph, {&id, 1}, ends); };
  std::vector<ValueId> kept;
  for (const ValueId id : graph.outputs) {
    const std::vector<bool> own = ends_of(id);
    const bool reduces = std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return own[node.output] && !network.contains(node.output) && node.as<Reduce>() != nullptr;
    });
    const auto holds_it = [&](ValueId other) {
      const std::vector<bool> theirs =
          other != id && graph.type(other).elements() >= graph.type(id).elements() &&
                  (own[other] || graph.type(other).elements() > graph.type(id).elements())
              ? ends_of(other)
              : std::vector<bool>(own.size());
      return std::ranges::all_of(ends, [&](ValueId end) { return !own[end] || theirs[end]; });
    };
    if (!reduces || std::ranges::none_of(graph.outputs, holds_it)) kept.push_back(id);
  }
  return kept;
}

std::vector<OutputSource> output_sources(const Graph& graph, const Network* network) {
  const Dataflow flow(graph);
  std::vector<OutputSource> sources;
  std::vector<OutputSource> pending;
  const std::vector<ValueId> outputs = outputs_with_own_layers(graph);
  for (auto id = outputs.rbegin(); id != outputs.rend(); ++id) {
    const Shape& shape = graph.shape(*id);
    pending.push_back({*id, {}, {}, shape.rank() == 2 || shape.rank() == 3 ? shape.back() : 0});
  }
  std::set<std::pair<ValueId, int64_t>> seen;
  while (!pending.empty()) {
    OutputSource next = pending.back();
    pending.pop_back();
    const Node* node = flow.producer(next.value);
    if (graph.constant(next.value) != nullptr ||
        !seen.emplace(next.value, next.channels ? next.channels->first : -1).second) {
      continue;
    }
    if (node == nullptr ||
        (network != nullptr ? network->contains(next.value) : !passes(*node, flow))) {
      sources.push_back(next);
      continue;
    }
    if (node->is(UnaryFunction::sigmoid)) next.activation = Activation::sigmoid;
    if (node->as<Softmax>() != nullptr) next.activation = Activation::softmax;
    for (auto id = node->inputs.rbegin(); id != node->inputs.rend(); ++id) {
      const bool splits_map = comes_from_layer(flow, *id);
      pending.push_back({*id, next.activation,
                         splits_map ? channels_taken(*node, graph.shape(*id)) : std::nullopt,
                         next.columns});
    }
  }
  return sources;
}

std::vector<HeadMap> as_maps(std::span<const OutputSource> sources, const Model& model,
                             InputSize input, const FamilyTraits& family) {
  const Graph& graph = model.graph;
  const Dataflow flow(graph);
  const int32_t batch = batch_at_ends(model);
  const auto shape_of = [&](ValueId id) { return one_of(batch, graph.shape(id)); };
  // One that can only be NHWC settles those that could be either.
  const bool channels_last = std::ranges::any_of(sources, [&](const OutputSource& source) {
    const Shape shape = shape_of(source.value);
    return shape.rank() == 4 && !comes_from_layer(flow, source.value) &&
           !is_grid_size(shape[2], shape[3], input);
  });
  std::vector<HeadMap> maps;
  std::set<ValueId> whole;
  for (const auto& [id, activation, channels, columns] : sources) {
    const bool split = channels && family.coding == BoxCoding::dfl;
    if (!split && !whole.insert(id).second) continue;
    const Shape shape = shape_of(id);
    require(graph.type(id).dtype == DType::float32 && shape.product() > 0, "`",
            graph.values[id].name, "` holds no float or quantized values");
    require(!is_scaled_by_candidate(graph, flow, id),
            "the graph decodes its boxes itself, in a way that is not recognised");
    for (HeadMap map : comes_from_layer(flow, id)
                           ? std::vector{HeadMap::whole(id, shape)}
                           : maps_by_shape(id, shape, input, family, channels_last)) {
      map.activation = activation;
      map.listed_columns = columns;
      if (split) {
        map.place.first += channels->first * map.place.channel_step;
        map.channels = channels->second;
      }
      maps.push_back(map);
    }
  }
  return maps;
}

}  // namespace edgewise
