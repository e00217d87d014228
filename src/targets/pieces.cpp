#include "targets/pieces.h"

#include "cut/preprocessing.h"
#include "ir/builder.h"
#include "ir/segments.h"
#include "targets/channels_last.h"
#include "targets/tensor_names.h"

namespace edgewise {
namespace {

/// Gives each output a node of its own, where it is an input, a constant or another output too.
void separate_outputs(Model& model) {
  const Description& description = model.description;
  Graph& graph = model.graph;
  if (description.epilogue) return;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const ValueId id = graph.outputs[i];
    const auto first =
        std::find(graph.outputs.begin(), graph.outputs.end(), id) - graph.outputs.begin();
    const bool is_own = graph.producer(id) != nullptr && std::cmp_equal(first, i);
    const auto same_name = [&](const Port& port) {
      return port.name == description.outputs[i].name;
    };
    if (is_own || std::ranges::any_of(description.inputs, same_name) ||
        std::any_of(description.outputs.begin(),
                    description.outputs.begin() + static_cast<ptrdiff_t>(i), same_name)) {
      continue;
    }
    if (graph.segments.back().device == Device::npu) graph.segments.push_back({Device::host});
    graph.outputs[i] = static_cast<ValueId>(graph.values.size());
    graph.values.push_back({description.outputs[i].name, graph.type(id), {}, {}, {}});
    graph.nodes.push_back(
        {Reshape{graph.shape(id)},
         {id},
         graph.outputs[i],
         {{description.outputs[i].name}, static_cast<int32_t>(graph.segments.size() - 1)}});
  }
}

/// Every computed tensor has the items on its first axis, so only shapes change.
void keep_one_item(Graph& graph) {
  const auto shorten = [](Shape& shape) { shape[0] = 1; };
  for (Value& value : graph.values) {
    if (value.constant) continue;
    shorten(value.type.shape);
    if (value.source_shape.rank() == 0) continue;
    value = {value.name + "_transposed", value.type, {}, {}, {}};
  }
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) {
      const Tensor* part = graph.constant(id);
      if (node.as<Concat>() == nullptr || part == nullptr) continue;
      const Tensor first = part->item(0, part->shape()[0]);
      id = static_cast<ValueId>(graph.values.size());
      graph.values.push_back({{}, first.type(), first, {}, {}});
    }
    std::visit(
        [&](auto& op) {
          if constexpr (requires { op.shape; }) shorten(op.shape);
        },
        node.op);
  }
  graph = pruned(std::move(graph));
}

DeviceTensor as_in_file(const Port& port, bool is_channels_last) {
  std::optional<Layout> layout;
  if (port.shape.rank() == 4) layout = is_channels_last ? Layout::nhwc : Layout::nchw;
  return {port.name, port.shape, layout, port.dtype, {}, {}, {}, layout};
}

/// The preprocessing, and then what the graph does.
std::optional<DeviceImage> combined(const Port& port, const Normalization& in_graph) {
  const Preprocessing& preprocessing = *port.preprocessing;
  DeviceImage image{port.name, {}, {}, preprocessing.color, {}, {}};
  if (in_graph.channel_order == std::vector{2, 1, 0}) {
    image.color = preprocessing.color == Color::rgb ? Color::bgr : Color::rgb;
  } else if (in_graph.channel_order != std::vector{0, 1, 2} && preprocessing.channels() > 1) {
    return std::nullopt;
  }
  image.format = format_of(image.color);
  for (size_t i = 0; i < in_graph.mean.size(); ++i) {
    const size_t channel = in_graph.channel_order[i];
    double mean = preprocessing.mean[channel % preprocessing.mean.size()];
    double deviation = preprocessing.deviation[channel % preprocessing.deviation.size()];
    if (port.levels && !port.takes_pixels()) {
      deviation *= port.levels->scale();
      mean -= port.levels->zero_point * deviation;
    }
    image.mean.push_back(static_cast<float>(mean + in_graph.mean[i] * deviation));
    image.deviation.push_back(static_cast<float>(in_graph.deviation[i] * deviation));
  }
  return image;
}

/// For each value, whether it needs a node that cannot be run.
std::vector<bool> after_undefined(const Graph& graph) {
  std::vector<bool> marks(graph.values.size());
  for (const Node& node : graph.nodes) {
    marks[node.output] = is_undefined(node.op) ||
                         std::ranges::any_of(node.inputs, [&](ValueId id) { return marks[id]; });
  }
  return marks;
}

class Splitter {
 public:
  explicit Splitter(const Model& model)
      : model_(model),
        graph_(model.graph),
        names_(model),
        channels_last_(find_channels_last(graph_)),
        nodes_in_(graph_.segments.size()) {
    for (const Node& node : graph_.nodes) nodes_in_[node.origin.segment].push_back(&node);
  }

  Chain run() {
    Chain chain;
    std::vector<Crossings> all = crossings(graph_);
    for (auto head = graph_.heads.rbegin(); head != graph_.heads.rend(); ++head) {
      chain.heads.insert(chain.heads.begin(), names_.of(*head));
      chain.head_shapes.insert(chain.head_shapes.begin(), graph_.shape(*head));
      if (graph_.producer(*head) == nullptr) continue;
      std::vector<ValueId>& outputs = all[graph_.producer(*head)->origin.segment].outputs;
      std::erase(outputs, *head);
      outputs.insert(outputs.begin(), *head);
    }
    const std::vector<bool> undefined = after_undefined(graph_);
    std::vector<ValueId> fed;
    for (size_t index = 0; index < all.size(); ++index) {
      const std::vector<ValueId>& inputs = all[index].inputs;
      if (all[index].outputs.empty()) continue;
      Piece& piece = chain.pieces.emplace_back(piece_of(index, all[index]));
      if (piece.segment.device == Device::npu &&
          std::ranges::none_of(inputs, [&](ValueId id) { return undefined[id]; })) {
        piece.first_feed = fed.size();
        append(fed, inputs);
      }
    }
    chain.feed = subgraph(graph_, graph_.inputs, fed);
    if (model_.description.epilogue) chain.pieces.push_back(epilogue());
    std::array<int, names(Device{}).size()> counts{};
    for (Piece& piece : chain.pieces) {
      const Device device = piece.segment.device;
      piece.stem = cat(device, "_", counts[static_cast<size_t>(device)]++);
    }
    return chain;
  }

 private:
  /// Of the values `ids` of the whole graph, which are `own` in the piece's.
  std::vector<Port> ports(std::span<const ValueId> ids, Graph& part, std::span<const ValueId> own) {
    std::vector<Port> list;
    for (size_t i = 0; i < ids.size(); ++i) {
      Value& value = part.values[own[i]];
      value = {names_.of(ids[i]), value.type, value.constant, {}, {}};
      const DType dtype = value.type.is_real() ? DType::float32 : value.type.dtype;
      list.push_back({value.name, value.type.shape, cat(dtype), {}, {}});
    }
    return list;
  }

  /// It looks at no other segment, so that all of them together take linear time.
  Graph graph_of(size_t segment, const Crossings& crossing) const {
    Graph part;
    std::unordered_map<ValueId, ValueId> own;
    const auto take = [&](ValueId id) {
      const auto [entry, is_new] = own.emplace(id, part.values.size());
      if (is_new) part.values.push_back(graph_.values[id]);
      return entry->second;
    };
    for (const ValueId id : crossing.inputs) part.inputs.push_back(take(id));
    for (const Node* node : nodes_in_[segment]) {
      Node& copy = part.nodes.emplace_back(*node);
      for (ValueId& id : copy.inputs) id = take(id);
      copy.output = take(copy.output);
    }
    for (const ValueId id : crossing.outputs) part.outputs.push_back(take(id));
    return pruned(std::move(part));
  }

  Piece piece_of(size_t index, const Crossings& crossing) {
    const Segment& segment = graph_.segments[index];
    Piece piece{{}, segment, {{}, graph_of(index, crossing)}, {}, {}, {}};
    auto& [description, graph] = piece.model;
    graph.segments = {{segment.device}};
    for (Node& node : graph.nodes) node.origin.segment = 0;
    if (segment.repeat > 1) keep_one_item(graph);
    description.inputs = ports(crossing.inputs, graph, graph.inputs);
    description.outputs = ports(crossing.outputs, graph, graph.outputs);
    verify(piece.model);
    if (segment.device == Device::host) return piece;

    piece.origins.resize(graph.values.size());
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      piece.origins[graph.nodes[i].output] = nodes_in_[index].at(i)->output;
    }
    for (size_t i = 0; i < crossing.inputs.size(); ++i) {
      piece.origins[graph.inputs[i]] = crossing.inputs[i];
      piece.device_io.inputs.push_back(
          as_in_file(description.inputs[i], channels_last_[crossing.inputs[i]]));
      find_image(crossing.inputs[i], piece.device_io.inputs.back());
    }
    for (size_t i = 0; i < crossing.outputs.size(); ++i) {
      piece.device_io.outputs.push_back(
          as_in_file(description.outputs[i], channels_last_[crossing.outputs[i]]));
    }
    return piece;
  }

  void find_image(ValueId id, DeviceTensor& tensor) const {
    const Node* producer = graph_.producer(id);
    if (tensor.shape.rank() != 4 || tensor.shape[0] != 1 ||
        (producer != nullptr && graph_.device(*producer) == Device::npu)) {
      return;
    }
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const Port& port = model_.description.inputs[i];
      const auto found = port.preprocessing && !port.preprocessing->is_deep
                             ? normalization_of(graph_, graph_.inputs[i], port, id)
                             : std::nullopt;
      if (found && (tensor.image = combined(port, found->first))) {
        tensor.layout = tensor.file_layout = found->second;
      }
    }
  }

  Piece epilogue() {
    const Description& description = model_.description;
    std::vector<ValueId> inputs;
    for (const ValueId id : graph_.outputs) {
      if (graph_.constant(id) == nullptr && !contains(inputs, id)) {
        inputs.push_back(id);
      }
    }
    Piece piece{{}, {Device::host}, {{}, subgraph(graph_, inputs, graph_.outputs)}, {}, {}, {}};
    piece.model.graph.segments = {piece.segment};
    piece.model.description.inputs = ports(inputs, piece.model.graph, piece.model.graph.inputs);
    piece.model.description.outputs = description.outputs;
    piece.model.description.epilogue = description.epilogue;
    return piece;
  }

  const Model& model_;
  const Graph& graph_;
  TensorNames names_;
  std::vector<bool> channels_last_;
  std::vector<std::vector<const Node*>> nodes_in_;  ///< For each segment.
};

}  // namespace

Chain split_into_pieces(Model model) {
  model.graph = pruned(std::move(model.graph));
  separate_outputs(model);
  return Splitter(model).run();
}

Model decoder_of(const Description& description, const Chain& chain) {
  Builder b;
  Description own;
  own.inputs = description.inputs;
  own.decoders = description.decoders;
  own.class_names = description.class_names;
  own.views = description.views;
  for (Port& port : own.inputs) {
    port.measures.clear();
    port.state.reset();
    b.input(port.name, Type::float32(port.shape));
  }
  const auto pass = [&](const std::string& name, const Shape& shape) {
    own.outputs.push_back(own.inputs.emplace_back(Port{name, shape, "float32", {}, {}}));
    b.graph.outputs.push_back(b.input(name, Type::float32(shape)));
  };
  for (size_t i = 0; i < chain.heads.size(); ++i) pass(chain.heads[i], chain.head_shapes[i]);
  b.graph.heads = b.graph.outputs;
  if (!description.heads_suffice()) pass(description.outputs[0].name, description.outputs[0].shape);
  return {std::move(own), std::move(b.graph)};
}

}  // namespace edgewise
