#include "report/drawing.h"

#include <set>

#include "base/reflect.h"
#include "report/arrangement.h"
#include "report/folding.h"

namespace edgewise {
namespace {

std::string type_text(const Skeleton::Tensor& tensor) {
  return cat(tensor.dtype, tensor.shape ? cat(" ", *tensor.shape) : "",
             tensor.values ? cat(" = ", *tensor.values) : "");
}

/// A fitted activation is one kernel with the gain that follows it.
const Node& kernel_end(const Dataflow& flow, const Node& node) {
  const Node* reader = flow.sole_consumer(node.output);
  return reader != nullptr && reader->as<Gain>() != nullptr ? *reader : node;
}

std::string precision_of(const Graph& graph, const Node& node) {
  const bool sums = traits_of(node.op).integer_sums;
  const Type& type = graph.type(sums ? node.inputs[0] : node.output);
  const Type& read = type.is_quantized() ? type : graph.type(node.inputs[0]);
  if (!read.is_quantized()) return "float";
  if (sums && graph.type(node.inputs[1]).dtype == DType::int4) return "int4";
  return read.dtype == DType::uint16 ? "int16" : "int8";
}

/// The arrangements of the top and of each block. Blocks that are wired alike share theirs.
class Levels {
 public:
  Levels(const std::vector<Vertex>& vertices, const Folding& folding) {
    for (const Vertex& vertex : vertices) {
      exits_.push_back(static_cast<int>(exits_.size()));
      sources_.push_back(vertex.from);
    }
    for (const Block& block : folding.blocks) {
      Document& level = blocks.emplace_back(add(block.items, true));
      put(level, "count", block.count);
      exits_.push_back(exits_[block.items.back()]);
      sources_.push_back({entry_});
    }
    top = add(folding.top, false);
  }

  Document top;
  Document::List blocks;
  std::vector<Arrangement> arrangements;

 private:
  /// A block's way in is a box of its own, the first.
  Document add(const std::vector<int>& items, bool is_block) {
    std::unordered_map<int, int> places;  // By the vertex that gives an item's result.
    std::set<Arrangement::Edge> edges;
    int place = is_block ? 1 : 0;
    for (const int item : items) {
      for (const int source : sources_[item]) {
        if (!places.contains(source)) entry_ = source;
        edges.insert({places.contains(source) ? places.at(source) : 0, place});
      }
      places[exits_[item]] = place++;
    }
    const auto [known, is_new] = known_.emplace(edges, arrangements.size());
    if (is_new) arrangements.push_back(arrange(place, {edges.begin(), edges.end()}));
    Document level;
    put(level, "items", items);
    put(level, "arrangement", known->second);
    return level;
  }

  // For each item.
  std::vector<int> exits_;
  std::vector<std::vector<int>> sources_;
  int entry_ = 0;
  std::map<std::set<Arrangement::Edge>, size_t> known_;
};

}  // namespace

Drawing::Drawing(const Skeleton& skeleton, const TensorFacts& facts) {
  std::unordered_map<std::string, Port> declared;
  for (const Skeleton::Tensor& tensor : skeleton.tensors) {
    declared[tensor.name] = {tensor.name, type_text(tensor), tensor.constant};
  }
  const auto ports_of = [&](std::span<const std::string> names) {
    std::vector<Port> ports;
    for (const std::string& name : names) {
      if (name.empty()) continue;
      Port& port = ports.emplace_back(declared.contains(name) ? declared.at(name) : Port{name, {}});
      const auto fact = facts.find(name);
      if (fact == facts.end() || port.constant) continue;
      port.type = fact->second.text;
      port.constant = fact->second.constant;
    }
    return ports;
  };
  for (const std::string& name : skeleton.inputs) {
    add({"input", name, "Input", {}, ports_of({&name, 1})});
  }
  for (const Skeleton::Node& node : skeleton.nodes) {
    add({"node", node.name, node.op_type, ports_of(node.inputs), ports_of(node.outputs),
         node.attributes});
  }
  for (const std::string& name : skeleton.outputs) {
    add({"output", name, "Output", ports_of({&name, 1})});
  }
}

void Drawing::add(Box box) {
  for (const Port& input : box.inputs) {
    const auto producer = producers_.find(input.name);
    if (producer != producers_.end() && !contains(box.from, producer->second)) {
      box.from.push_back(producer->second);
    }
  }
  const auto index = static_cast<int>(boxes_.size());
  if (box.role == "node") {
    const bool is_constant = std::ranges::all_of(box.outputs, std::mem_fn(&Port::constant));
    if (is_constant || box.from.empty()) return;
    nodes_.emplace(box.name, index);
  }
  for (const Port& output : box.outputs) producers_.emplace(output.name, index);
  box.pinned = box.role != "node";
  boxes_.push_back(std::move(box));
}

Drawing::Box* Drawing::find(const std::string& name) {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? &boxes_[found->second] : nullptr;
}

void Drawing::pin(std::span<const std::string> names) {
  for (const std::string& name : names) {
    if (Box* box = find(name)) box->pinned = true;
  }
}

void Drawing::add_cut(const Description& description) {
  const auto pick = [&](std::vector<int>& picks, int index) {
    if (!contains(picks, index)) picks.push_back(index);
    boxes_[index].pinned = true;
  };
  for (const std::string& name : description.start_nodes) {
    if (nodes_.contains(name)) pick(starts_, nodes_.at(name));
  }
  for (const CutPoint& point : description.cut) {
    if (producers_.contains(point.tensor)) pick(ends_, producers_.at(point.tensor));
  }
}

/// A node that a rewrite has removed goes with its readers, and one that has none was dropped.
void Drawing::place_the_rest(const Description& description) {
  for (const DroppedOutput& output : description.dropped_outputs) {
    for (Box& box : boxes_) {
      if (box.role == "output" && box.name == output.name) box.device = "dropped";
    }
  }
  std::vector<std::optional<std::string>> wanted(boxes_.size());
  for (size_t index = boxes_.size(); index-- > 0;) {
    Box& box = boxes_[index];
    if (box.role == "node" && !box.device) box.device = wanted[index];
    for (const int source : box.from) {
      if (!wanted[source] || wanted[source] == "dropped") {
        wanted[source] = box.device.value_or(boxes_[source].device.value_or("host"));
      }
    }
  }
}

void Drawing::add_placement(const Model& placed, const Verdict* verdict) {
  const auto& [description, graph] = placed;
  for (const Node& node : graph.nodes) {
    std::vector<int> fused;
    for (const std::string& source : node.origin.sources) {
      if (nodes_.contains(source)) fused.push_back(nodes_.at(source));
    }
    for (const int index : fused) {
      Box& box = boxes_[index];
      box.device = cat(graph.device(node));
      box.repeat = graph.segments[node.origin.segment].repeat;
      box.becomes.push_back(operator_label(node.op));
      if (box.fused.empty()) box.fused = fused;
      if (box.attributes.is<std::nullptr_t>()) box.attributes = attributes_of(node.op);
    }
  }
  if (description.epilogue) {
    for (const onnx_format::FileNode& node : description.epilogue->body.nodes) {
      if (Box* box = find(node.name)) {
        box->device = cat(Device::host);
        box->interpreted = true;
      }
    }
  }
  for (const auto& [node, device, reason] :
       verdict != nullptr ? verdict->places : std::span<const NodePlace>()) {
    if (Box* box = find(node)) {
      box->device = cat(device);
      box->reason = reason;
    }
  }
  add_cut(description);
  place_the_rest(description);
}

void Drawing::add_precisions(const Graph& quantized) {
  const Dataflow flow(quantized);
  for (const Node& node : quantized.nodes) {
    for (const std::string& source : node.origin.sources) {
      Box* box = find(source);
      // A layer speaks for the conversions around it.
      if (box != nullptr && (!box->precision || traits_of(node.op).integer_sums)) {
        box->precision = precision_of(quantized, kernel_end(flow, node));
      }
    }
  }
}

Document Drawing::document() const {
  std::vector<Vertex> vertices;
  vertices.reserve(boxes_.size());
  for (const Box& box : boxes_) {
    constexpr size_t too_few_to_fold = 30;
    const bool stays = box.pinned || boxes_.size() <= too_few_to_fold;
    vertices.push_back({stays ? "" : cat(box.op, " on ", box.device.value_or("")), box.from});
  }
  const Levels levels(vertices, fold_repeats(vertices));
  Document json;
  put(json, "boxes", boxes_);
  put(json, "starts", starts_);
  put(json, "ends", ends_);
  put(json, "top", levels.top);
  put(json, "blocks", levels.blocks);
  put(json, "arrangements", levels.arrangements);
  return json;
}

}  // namespace edgewise
