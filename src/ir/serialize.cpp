#include "ir/serialize.h"

#include "base/aligned_buffer.h"
#include "base/document_patch.h"
#include "base/reflect.h"
#include "tensor/nibbles.h"

namespace edgewise {
namespace {

struct ValueRecord {
  std::string name;
  Type type;
  std::optional<int64_t> offset;
  Shape source_shape;
  Permutation source_order;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("type", self.type);
    field("offset", self.offset);
    field("source_shape", self.source_shape);
    field("source_order", self.source_order);
  }
};

struct NodeRecord {
  std::string op;
  Document attributes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<std::string> sources;
  int32_t segment = 0;

  static void fields(auto& self, auto&& field) {
    field("op", self.op);
    field("attributes", self.attributes);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("sources", self.sources);
    field("segment", self.segment);
  }
};

struct GraphRecord {
  Layout layout = Layout::nchw;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ValueId> heads;
  std::vector<Segment> segments;
  std::vector<ValueRecord> values;
  std::vector<NodeRecord> nodes;

  static void fields(auto& self, auto&& field) {
    field("layout", self.layout);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("heads", self.heads);
    field("segments", self.segments);
    field("values", self.values);
    field("nodes", self.nodes);
  }
};

template <size_t Index = 0>
Operator read_operator(const NodeRecord& node) {
  if constexpr (Index == std::variant_size_v<Operator>) {
    reject("`", node.op, "` is not a known operator");
  } else {
    using Op = std::variant_alternative_t<Index, Operator>;
    return node.op == Op::name ? from_document<Op>(node.attributes)
                               : read_operator<Index + 1>(node);
  }
}

Value read_value(const ValueRecord& record, ByteSource constants) {
  Value value{record.name, record.type, std::nullopt, record.source_shape, record.source_order};
  if (record.offset) {
    check_type(record.type);
    require(*record.offset >= 0 && *record.offset <= constants.size,
            "a constant lies outside the file");
    const std::string_view bytes = constants.read(*record.offset, record.type.bytes());
    value.constant = record.type.dtype == DType::int4 ? unpacked_nibbles(record.type, bytes)
                                                      : Tensor(record.type, bytes);
  }
  return value;
}

}  // namespace

int64_t ConstantPool::add(const Tensor& tensor) {
  static constexpr std::array<char, buffer_alignment> zeros{};
  const std::string_view bytes = tensor.type().dtype == DType::int4
                                     ? packed_.emplace_back(packed_nibbles(tensor))
                                     : tensor.bytes();
  const auto [entry, is_new] = offsets_.emplace(bytes, round_up(size_, buffer_alignment));
  if (is_new) {
    pieces_.emplace_back(zeros.data(), entry->second - size_);
    pieces_.push_back(bytes);
    size_ = entry->second + std::ssize(bytes);
  }
  return entry->second;
}

Document write_graph(const Graph& graph, ConstantPool& constants) {
  GraphRecord record{
      graph.layout, graph.inputs, graph.outputs, graph.heads, graph.segments, {}, {}};
  for (const Value& value : graph.values) {
    record.values.push_back(
        {value.name, value.type, std::nullopt, value.source_shape, value.source_order});
    if (value.constant) record.values.back().offset = constants.add(*value.constant);
  }
  for (const Node& node : graph.nodes) {
    record.nodes.push_back({std::string(operator_name(node.op)),
                            std::visit([](const auto& op) { return to_document(op); }, node.op),
                            node.inputs,
                            {node.output},
                            node.origin.sources,
                            node.origin.segment});
  }
  return to_document(record);
}

Model read_model(const Document& description, const Document& graph, ByteSource constants) {
  const auto record = from_document<GraphRecord>(graph);
  Model model{
      from_document<Description>(description),
      {{}, {}, record.inputs, record.outputs, record.heads, record.segments, record.layout}};
  for (const ValueRecord& value : record.values) {
    model.graph.values.push_back(read_value(value, constants));
  }
  for (const NodeRecord& node : record.nodes) {
    require(node.outputs.size() == 1, "a node has ", node.outputs.size(), " outputs");
    model.graph.nodes.push_back(
        {read_operator(node), node.inputs, node.outputs[0], {node.sources, node.segment}});
  }
  std::vector<Shape> heads;
  for (const ValueId id : model.graph.heads) {
    require(id >= 0 && id < std::ssize(model.graph.values), "a head is no value of the graph");
    heads.push_back(model.graph.shape(id));
  }
  for_each_decoder(model.description.decoders, [&](auto& own) {
    if constexpr (requires { own.upgrade(heads, record.layout); }) {
      own.upgrade(heads, record.layout);
    }
  });
  verify(model);
  return model;
}

Document write_smaller(std::span<const Model> smaller, const Description& largest,
                       const Document& graph, ConstantPool& constants) {
  return Document(mapped(smaller, [&](const Model& model) {
    Description own = model.description;
    own.adopt_statements(largest);
    Document entry;
    put(entry, "description", patch_between(to_document(largest), to_document(own)));
    put(entry, "graph", patch_between(graph, write_graph(model.graph, constants)));
    return entry;
  }));
}

std::vector<Model> read_smaller(const Document& list, const Document& description,
                                const Document& graph, ByteSource constants) {
  const auto largest = from_document<Description>(description);
  std::vector<Model> models;
  for (const Document& entry : list.as<Document::List>()) {
    Model& model = models.emplace_back(read_model(patched(description, entry.at("description")),
                                                  patched(graph, entry.at("graph")), constants));
    Description& own = model.description;
    const auto is_like = [](const Port& a, const Port& b) {
      return a.name == b.name && a.dtype == b.dtype && a.state == b.state &&
             a.measures == b.measures && (!a.is_supplied() || a.shape == b.shape);
    };
    require(std::ranges::equal(own.inputs, largest.inputs, is_like) &&
                own.outputs.size() == largest.outputs.size() && own.classes() == largest.classes(),
            "its sizes are not of one model");
    own.adopt_statements(largest);
    verify(model);
  }
  return models;
}

}  // namespace edgewise
