#include "ir/model.h"

#include <utility>

namespace edgewise {
namespace {

void verify_ports(const std::vector<Port>& ports, const Graph& graph,
                  const std::vector<ValueId>& ids) {
  require(ports.size() == ids.size(), "the graph and its description differ in inputs or outputs");
  for (size_t i = 0; i < ports.size(); ++i) {
    require(ports[i].shape == graph.shape(ids[i]), "`", ports[i].name,
            "` is described with the wrong shape");
    check_port(ports[i]);
  }
}

}  // namespace

bool Description::runs_to_outputs() const {
  return !heads_suffice() || has_state() || reads_listing(decoders);
}

bool Description::has_state() const {
  return std::ranges::any_of(inputs, [](const Port& port) { return port.state.has_value(); });
}

void Description::adopt_statements(const Description& other) {
  for (Port& port : inputs) {
    const auto same = std::ranges::find(other.inputs, port.name, &Port::name);
    if (same == other.inputs.end() || same->layout != port.layout) continue;
    port.preprocessing = same->preprocessing;
    port.camera = same->camera;
    port.audio = same->audio;
  }
  if (classes() == other.classes()) class_names = other.class_names;
}

std::optional<size_t> Description::output_named(std::string_view name) const {
  const auto found = std::ranges::find(outputs, name, &Port::name);
  return found != outputs.end() ? std::optional<size_t>(found - outputs.begin()) : std::nullopt;
}

std::vector<Port> Description::decoded_outputs() const {
  std::vector<Port> ports;
  for_each_decoder(decoders, [&]<class Kind>(const Kind& own) {
    if constexpr (!Kind::reads_heads) {
      ports.emplace_back(outputs[0]).shape = own.shape_read(outputs[0].shape, batch());
    }
  });
  return ports;
}

Findings Description::decode(Decodable item, const DecodeOptions& options) const {
  item.class_names = class_names;
  Findings findings;
  for_each_decoder(decoders, [&](const auto& own) { own.decode(item, options, findings); });
  return findings;
}

int32_t Description::classes() const {
  return decoders.empty() ? 0
                          : std::visit([](const auto& own) { return own.classes; }, decoders[0]);
}

std::string Description::label(int32_t class_index) const {
  return class_index < std::ssize(class_names) ? class_names[class_index] : cat(class_index);
}

int32_t Description::batch() const {
  int32_t items = views && views->independent ? views->count : 1;
  for_each_decoder(decoders, [&](const auto& own) {
    if constexpr (requires { own.batch; }) items = own.batch;
  });
  return items;
}

bool Description::selects_results() const {
  bool selects = epilogue.has_value();
  for_each_decoder(decoders, [&](const auto& own) {
    if constexpr (requires { own.selects_results(); }) selects |= own.selects_results();
  });
  return selects;
}

size_t Description::source_index(size_t index) const {
  for (const DroppedOutput& dropped : dropped_outputs) {
    if (std::cmp_less_equal(dropped.index, index)) ++index;
  }
  return index;
}

std::string Model::head_name(size_t index) const {
  const ValueId id = graph.heads[index];
  std::string name = graph.values[id].name;
  // A compiled graph's heads are copies, in float.
  for (const Node* node = graph.producer(id); name.empty() && node != nullptr;
       node = graph.producer(node->inputs[0])) {
    name = graph.values[node->inputs[0]].name;
  }
  return name.empty() && index < description.cut.size() ? description.cut[index].tensor : name;
}

Shape Model::head_shape(size_t index) const {
  const Shape& shape = graph.shape(graph.heads[index]);
  return shape.rank() == 4 ? as_nchw(shape, graph.layout) : shape;
}

void verify(const Model& model) {
  const auto& [description, graph] = model;
  verify(graph);
  verify_ports(description.inputs, graph, graph.inputs);
  check_supplied_inputs(description);
  if (const auto& epilogue = description.epilogue) {
    require(epilogue->inputs.size() == graph.outputs.size() &&
                epilogue->body.outputs.size() == description.outputs.size() &&
                std::ranges::all_of(description.decoders, reads_heads) &&
                !(description.views && description.views->independent),
            "the epilogue does not fit the graph");
  } else {
    verify_ports(description.outputs, graph, graph.outputs);
  }
  require(description.batch() > 0, "a batch has no items");
  if (description.views && description.views->independent) {
    for (const Port& port : description.outputs) one_of(description.batch(), port.shape);
  }
  std::vector<Shape> heads;
  for (const Type& head : graph.types(graph.heads)) {
    require(head.is_real(), "a head tensor does not hold real numbers");
    heads.push_back(one_of(description.batch(), head.shape));
  }
  check_decoders(description, heads, graph.layout);
  for (const Port& port : description.decoded_outputs()) {
    const Type& type = graph.type(graph.outputs[0]);
    require((type.is_real() || port.levels) &&
                type.elements() == port.shape.product() * description.batch(),
            "the output does not hold what its decoder reads");
  }
}

void check_supplied_inputs(const Description& description) {
  const std::vector<Port>& inputs = description.inputs;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = inputs[index];
    require(port.is_supplied() == (index >= description.given_inputs()), "`", port.name,
            "` is out of order");
    require(port.measures.empty() || inputs[0].map_layout(), "`", port.name, "` measures no image");
    if (!port.state) continue;
    const std::optional<size_t> output = description.output_named(*port.state);
    require(output && description.outputs[*output].shape == port.shape,
            "no output gives the state `", port.name, "`");
  }
}

void check_decoders(const Description& description, std::span<const Shape> heads, Layout layout) {
  for_each_decoder(description.decoders, [&]<class Kind>(const Kind& own) {
    if constexpr (Kind::reads_heads) own.check(heads, layout);
    require(
        Kind::reads_heads || (description.outputs.size() == 1 && description.decoders.size() == 1),
        "a ", Kind::key, " has one output");
  });
}

}  // namespace edgewise
