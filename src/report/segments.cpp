#include "report/segments.h"

#include "ir/segments.h"

namespace edgewise {
namespace {

std::string abridged(std::span<const std::string> names) {
  constexpr size_t most = 2;
  return names.size() <= most + 1
             ? join(names)
             : cat(join(names.first(most)), " and ", names.size() - most, " more");
}

}  // namespace

std::vector<SegmentSummary> summarize_segments(const Model& model) {
  const auto& [description, graph] = model;
  std::vector<SegmentSummary> list;
  for (const Crossings& crossing : crossings(graph)) {
    const Segment& segment = graph.segments[list.size()];
    SegmentSummary& summary =
        list.emplace_back(SegmentSummary{segment.device, segment.repeat, 0, {}, {}});
    for (const ValueId id : crossing.inputs) summary.inputs.push_back(model.graph.values[id].name);
    for (const ValueId id : crossing.outputs) {
      summary.outputs.push_back(model.graph.values[id].name);
    }
  }
  for (const Node& node : graph.nodes) ++list[node.origin.segment].nodes;
  if (const auto& epilogue = description.epilogue) {
    list.push_back({Device::host, 1, epilogue->body.nodes.size(), {}, epilogue->body.outputs});
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      if (graph.constant(graph.outputs[i]) == nullptr) {
        list.back().inputs.push_back(epilogue->inputs[i]);
      }
    }
  }
  return list;
}

Table describe(std::span<const SegmentSummary> segments) {
  Table table{"Segments", {{"device", "runs", "nodes", "inputs", "outputs"}}};
  for (const SegmentSummary& segment : segments) {
    table.rows.push_back({cat(segment.device), cat(segment.repeat), cat(segment.nodes),
                          abridged(segment.inputs), abridged(segment.outputs)});
  }
  return table;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./:,+@=").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return cat("'", join(split(text, '\''), "'\\''"), "'");
}

std::string cut_flags(const Description& description) {
  std::vector<std::string> words;
  const auto add = [&](const char* flag, const std::string& name) {
    if (!contains(words, flag)) words.emplace_back(flag);
    if (words.back() != shell_word(name)) words.push_back(shell_word(name));
  };
  for (const std::string& node : description.start_nodes) add("--start-node-names", node);
  for (const CutPoint& point : description.cut) {
    // The file itself has no such node name if we had to make it unique.
    add("--end-node-names", point.node.find('#') == std::string::npos ? point.node : point.tensor);
  }
  return join(words, " ");
}

}  // namespace edgewise
