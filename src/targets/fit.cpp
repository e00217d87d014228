#include "targets/fit.h"

#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "ir/segments.h"
#include "targets/legalize.h"
#include "targets/tensor_names.h"

namespace edgewise {
namespace {

const Limit& static_shapes() {
  static const Limit limit{"static-shapes",
                           Effect::refused,
                           "no shape depends on the data",
                           {"all vendors"},
                           Opsets{},
                           {},
                           "leave out --no-cut, or export the model without its selection"};
  return limit;
}

int64_t macs_of(const Graph& graph, const Node& node) {
  return count_macs(node.op, graph.types(node.inputs), graph.type(node.output));
}

/// One attempt at fitting a graph that is in zones.
class Fitter {
 public:
  /// Nodes that stem from `spared` are not legalized.
  Fitter(Graph graph, const Chip& chip, const FitOptions& options, std::vector<std::string> spared)
      : graph_(std::move(graph)), chip_(chip), options_(options), spared_(std::move(spared)) {
    append(spared_, options.run_on_npu);
    judge([&](Node& node, Broken& broken, const Dataflow&) { note(node, broken); });
    if (options.rewrite) legalization();
    evict();
    if (options.rewrite) {
      minimize_crossings(graph_, options.run_on_npu);
    } else if (chip.vendor->copies_follow_the_cpu) {
      let_copies_follow(graph_, options.run_on_npu);
    }
  }

  Graph graph() && { return std::move(graph_); }

  /// The user's nodes that were legalized, but whose work is on the host all the same.
  std::vector<std::string> legalized_in_vain() const {
    std::vector<std::string> nodes;
    if (legalizations_.empty()) return nodes;
    for (const NodePlace& place : places(graph_)) {
      if (place.device == Device::host && legalizations_.contains(place.node)) {
        nodes.push_back(place.node);
      }
    }
    return nodes;
  }

  std::vector<Violation> violations() const {
    std::vector<Violation> list;
    for (const auto& [limit, found, nodes] : findings_) {
      const auto legalization = legalizations_.find(nodes.back());
      const auto remaining = remaining_.find({limit, nodes.back()});
      const bool is_evicted = evicted_.contains(nodes.back());
      if (limit->effect == Effect::slow && (is_evicted || remaining == remaining_.end())) continue;
      Outcome outcome =
          is_evicted && legalization == legalizations_.end() ? Outcome::host : Outcome::rewritten;
      if (remaining != remaining_.end()) outcome = remaining->second;
      // What vanished without being legalized was a reshape that cancelled with a neighbour's.
      list.push_back(violation_of(
          *limit, outcome,
          legalization != legalizations_.end() ? legalization->second : Legalization::reshape_to_4d,
          found, nodes));
    }
    return list;
  }

  /// For each of the user's nodes in `parsed`.
  std::vector<NodePlace> places(const Graph& parsed) const {
    // A node is where its arithmetic is, even if a reshape of its input is not.
    struct Deciding {
      const Node* node = nullptr;
      bool is_listed = false;
    };
    std::unordered_map<std::string_view, Deciding> deciding(graph_.nodes.size());
    const auto weight = [&](const Node& node) {
      return std::pair{!traits_of(node.op).moves_data, graph_.device(node) == Device::host};
    };
    for (const Node& node : graph_.nodes) {
      for (const std::string& source : node.origin.sources) {
        const Node*& best = deciding[source].node;
        if (best == nullptr || weight(node) > weight(*best)) best = &node;
      }
    }
    std::vector<NodePlace> list;
    for (const Node& node : parsed.nodes) {
      for (const std::string& source : node.origin.sources) {
        auto& [best, is_listed] = deciding[source];
        if (!std::exchange(is_listed, true)) list.push_back(place_of(source, best));
      }
    }
    return list;
  }

 private:
  struct Finding {
    const Limit* limit;
    std::string found;
    std::vector<std::string> nodes;
  };

  /// Visits each limit that a node of the network breaks, once all nodes are judged.
  void judge(FunctionRef<void(Node&, Broken&, const Dataflow&)> visit) {
    const Dataflow flow(graph_);
    std::vector<std::pair<Node*, Broken>> all;
    for (Node& node : graph_.nodes) {
      if (graph_.device(node) == Device::host) continue;
      for (Broken& broken : broken_limits(chip_, Site(graph_, flow, node))) {
        all.emplace_back(&node, std::move(broken));
      }
    }
    for (auto& [node, broken] : all) visit(*node, broken, flow);
  }

  void note(const Node& node, Broken& broken) {
    if (noted_.emplace(broken.limit, node.origin.sources.back()).second) {
      findings_.push_back({broken.limit, std::move(broken.found), node.origin.sources});
    }
  }

  /// Tidying may make a node that needs a legalization in its turn.
  void legalization() {
    constexpr int most_rounds = 3;
    bool changed = true;
    for (int round = 0; round < most_rounds && changed && !findings_.empty(); ++round) {
      changed = false;
      graph_ = legalize_nodes(
          graph_, chip_, [&](const Node& node) { return !stems_from(node, spared_); },
          [&](const Node& node, Legalization legalization) {
            for (const std::string& source : node.origin.sources) {
              legalizations_.emplace(source, legalization);
            }
            changed = true;
          });
      if (changed && round + 1 < most_rounds) graph_ = tidy_after_legalizations(std::move(graph_));
    }
  }

  /// Again and again, because some limits depend on a node's neighbours on the NPU.
  void evict() {
    for (bool moved = true; moved;) {
      moved = false;
      std::erase_if(remaining_, [](const auto& entry) { return entry.second == Outcome::kept; });
      judge([&](Node& node, Broken& broken, const Dataflow& flow) {
        Outcome outcome = Outcome::kept;
        if (broken.keeps_off_the_npu() && !stems_from(node, options_.run_on_npu)) {
          moved = true;
          if (options_.rewrite && move_for_free(flow, node)) return;
          node.origin.move_to(Zone::evicted);
          evicted_.insert(node.origin.sources.back());
          outcome = Outcome::host;
        }
        remaining_[{broken.limit, node.origin.sources.back()}] = outcome;
        note(node, broken);
      });
    }
  }

  NodePlace place_of(const std::string& source, const Node* node) const {
    if (node == nullptr) return {source, Device::npu, Reason::rewritten};
    constexpr std::array by_zone{Reason::preprocessing,   Reason::fits,  Reason::fits,
                                 Reason::asked,           Reason::limit, Reason::fewer_crossings,
                                 Reason::fewer_crossings, Reason::tail};
    Reason reason = by_zone[node->origin.segment];
    if (reason == Reason::fits && legalizations_.contains(source)) reason = Reason::rewritten;
    if (stems_from(*node, options_.run_on_npu)) reason = Reason::asked;
    return {source, graph_.device(*node), reason};
  }

  using Key = std::pair<const Limit*, std::string>;

  Graph graph_;
  const Chip& chip_;
  const FitOptions& options_;
  std::vector<std::string> spared_;
  std::vector<Finding> findings_;
  std::set<Key> noted_;
  std::map<Key, Outcome> remaining_;  ///< What is still broken after the legalizations.
  std::map<std::string, Legalization> legalizations_;
  std::set<std::string> evicted_;
};

void judge_boundaries(const Graph& graph, const Chip& chip, std::vector<Violation>& violations) {
  const std::vector<Crossings> all = crossings(graph);
  for (size_t index = 0; index < all.size(); ++index) {
    const Segment& segment = graph.segments[index];
    if (segment.device == Device::host || all[index].outputs.empty()) continue;
    Boundary boundary{graph.types(all[index].inputs), graph.types(all[index].outputs)};
    for (std::vector<Type>* types : {&boundary.inputs, &boundary.outputs}) {
      for (Type& type : *types) type.shape = one_of(segment.repeat, type.shape);
    }
    for (const auto& [limit, found] : broken_limits(chip, boundary)) {
      violations.push_back(
          violation_of(*limit, Outcome::kept, {}, cat(found, " (segment ", index, ")"), {}));
    }
  }
}

void judge_file(const Description& description, std::optional<int64_t> opset, const Chip& chip,
                std::vector<Violation>& violations) {
  for (const Limit& limit : chip.limits) {
    const auto* taken = std::get_if<Opsets>(&limit.check);
    if (taken != nullptr && opset && (*opset < taken->lowest || *opset > taken->highest)) {
      violations.push_back(
          violation_of(limit, Outcome::rewritten, {}, cat("the file has opset ", *opset), {}));
    }
  }
  if (description.epilogue && description.cut.empty()) {
    const onnx_format::FileNode& first = description.epilogue->body.nodes.front();
    violations.push_back(violation_of(static_shapes(), Outcome::host, {},
                                      cat("this ", first.op_type, "'s shape does"), {first.name}));
  }
}

/// Of the model as it came: legalization may add MACs, but those on the host are the user's own.
double npu_mac_share(const Graph& parsed, const Graph& fitted) {
  int64_t on_host = 0;
  bool any_on_npu = false;
  for (const Node& node : fitted.nodes) {
    if (fitted.device(node) == Device::host) on_host += macs_of(fitted, node);
    any_on_npu = any_on_npu || fitted.device(node) == Device::npu;
  }
  const auto all = static_cast<double>(std::max<int64_t>(cost_of(parsed).macs, 1));
  return any_on_npu ? std::max(1 - static_cast<double>(on_host) / all, 0.0) : 0;
}

std::vector<Transfer> transfers_of(const Model& model) {
  const Graph& graph = model.graph;
  const Dataflow flow(graph);
  TensorNames names(model);
  std::vector<Transfer> transfers;
  for (const Node& node : graph.nodes) {
    const auto readers = flow.consumers(node.output);
    const auto other = std::ranges::find_if(
        readers, [&](const Node* reader) { return graph.device(*reader) != graph.device(node); });
    if (other != readers.end()) {
      transfers.push_back({names.of(node.output), graph.shape(node.output), graph.device(**other)});
    }
  }
  return transfers;
}

}  // namespace

Fitted fit(const Model& model, std::optional<int64_t> opset, const Target& target,
           const FitOptions& options) {
  const Chip& chip = *target.chip;
  std::optional<Fitter> fitter(std::in_place, in_zones(model, options), chip, options,
                               std::vector<std::string>{});
  // The host runs the user's own node faster than its parts.
  if (std::vector<std::string> in_vain = fitter->legalized_in_vain(); !in_vain.empty()) {
    fitter.emplace(in_zones(model, options), chip, options, std::move(in_vain));
  }
  std::vector<Violation> violations = fitter->violations();
  std::vector<NodePlace> places = fitter->places(model.graph);
  Model fitted{model.description, std::move(*fitter).graph()};
  if (options.rewrite && chip.refine != nullptr) {
    fitted.graph = chip.refine(std::move(fitted.graph));
  }
  if (options.rewrite) reshape_at_ports(fitted.graph, chip);
  zones_to_segments(fitted.graph);
  verify(fitted);

  Verdict verdict{target,
                  npu_mac_share(model.graph, fitted.graph),
                  std::move(violations),
                  std::move(places),
                  fitted.graph.segments,
                  transfers_of(fitted)};
  judge_boundaries(fitted.graph, chip, verdict.violations);
  judge_file(model.description, opset, chip, verdict.violations);
  if (const auto& epilogue = model.description.epilogue) {
    verdict.segments.push_back({Device::host});
    for (const auto& node : epilogue->body.nodes) {
      verdict.places.push_back({node.name, Device::host, Reason::tail});
    }
  }
  return {std::move(fitted.graph), std::move(verdict)};
}

}  // namespace edgewise
