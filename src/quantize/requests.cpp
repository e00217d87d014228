#include "quantize/requests.h"

#include <fnmatch.h>

#include <set>
#include <utility>

#include "base/function_ref.h"
#include "base/nearest.h"

namespace edgewise {
namespace {

bool is_available(Precision precision, const Scheme& scheme) {
  if (precision == Precision::int4) return scheme.has_int4;
  if (precision == Precision::int16) return scheme.has_int16;
  return precision == Precision::int8 || scheme.has_float;
}

[[noreturn]] void fail_as_unavailable(std::string_view flag, Precision precision) {
  throw Error("precision-unavailable"_code,
              cat(flag, " asks for ", precision, ", which Edgewise cannot give on this target"),
              "leave it out; --run-on-cpu moves a node to the host, where it runs in float");
}

class Granter {
 public:
  Granter(Plan& plan, const Graph& graph)
      : plan_(plan), graph_(graph), flow_(graph), groups_(graph.values.size()) {
    for (ScaleGroup& group : plan.groups) {
      for (const ValueId id : group.members) groups_[id] = &group;
    }
  }

  /// False if the model has no such name.
  bool grant(const PrecisionRequest& request) {
    const auto grant_nodes = [&](FunctionRef<bool(const std::string&)> matches) {
      bool any = false;
      for (const Node& node : graph_.nodes) {
        if (std::ranges::none_of(node.origin.sources, matches)) continue;
        grant(node, request);
        any = true;
      }
      return any;
    };
    if (grant_nodes([&](const std::string& name) { return name == request.name; })) return true;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (graph_.values[id].name != request.name || graph_.constant(id) != nullptr) continue;
      if (request.precision != Precision::int4) store(id, request.precision);
      return true;
    }
    return grant_nodes([&](const std::string& name) {
      return fnmatch(request.name.c_str(), name.c_str(), 0) == 0;
    });
  }

  bool changed_any() { return std::exchange(changed_, false); }

 private:
  void store(ValueId id, Precision precision) {
    if (groups_[id] == nullptr || groups_[id]->stays_narrow) return;
    constexpr std::array dtypes{DType::uint8, DType::uint8, DType::uint16, DType::float32};
    groups_[id]->dtype = dtypes[static_cast<size_t>(precision)];
    groups_[id]->pinned = changed_ = true;
  }

  bool feeds_integers(const ScaleGroup& group) const {
    return std::ranges::any_of(group.members, [&](ValueId id) {
      const auto readers = flow_.consumers(id);
      return std::ranges::any_of(readers, [&](const Node* reader) {
        return plan_.products[reader->output].dtype != DType::float32;
      });
    });
  }

  void grant(const Node& node, const PrecisionRequest& request) {
    const Precision precision = request.precision;
    ProductPlan& product = plan_.products[node.output];
    const bool for_weights = request.part == Part::all || request.part == Part::weights;
    if (for_weights && precision != Precision::int16 && product.is_planned &&
        (precision != Precision::int4 || node.as<Conv>() != nullptr)) {
      constexpr std::array dtypes{DType::int4, DType::int8, DType::int8, DType::float32};
      product.dtype = dtypes[static_cast<size_t>(precision)];
      product.pinned = changed_ = true;
    }
    if (precision == Precision::int4 || request.part == Part::weights) return;
    std::vector<ValueId> ids = request.part == Part::output ? std::vector<ValueId>{} : node.inputs;
    if (request.part != Part::inputs) ids.push_back(node.output);
    for (const ValueId id : ids) {
      // One float layer must not make float ones of its neighbours.
      if (precision == Precision::float32 && groups_[id] != nullptr &&
          feeds_integers(*groups_[id])) {
        continue;
      }
      store(id, precision);
    }
  }

  Plan& plan_;
  const Graph& graph_;
  Dataflow flow_;
  std::vector<ScaleGroup*> groups_;
  bool changed_ = false;
};

[[noreturn]] void fail_as_unknown(const PrecisionRequest& request, const Graph& graph) {
  std::set<std::string> all;
  for (const Node& node : graph.nodes) {
    all.insert(node.origin.sources.begin(), node.origin.sources.end());
    if (!graph.values[node.output].name.empty()) all.insert(graph.values[node.output].name);
  }
  throw Error(
      "unknown-node"_code,
      cat("--precision has `", request.name, "`, which is neither a node nor a tensor"),
      cat("`analyze` lists them; the nearest are `",
          join(nearest_names(request.name, std::vector(all.begin(), all.end()), 3), "`, `"), "`"));
}

void set_defaults(Plan& plan, const Graph& graph, const QuantizeOptions& options) {
  if (options.weight_bits == 4) {
    if (!plan.scheme.has_int4) fail_as_unavailable("--weight-bits", Precision::int4);
    for (const Node& node : graph.nodes) {
      ProductPlan& product = plan.products[node.output];
      if (node.as<Conv>() != nullptr && product.is_planned && !product.pinned) {
        product.dtype = DType::int4;
      }
    }
  }
  if (options.activation_bits == 16) {
    if (!plan.scheme.has_int16) fail_as_unavailable("--activation-bits", Precision::int16);
    for (ScaleGroup& group : plan.groups) {
      if (!group.pinned && !group.stays_narrow) group.dtype = DType::uint16;
    }
  }
}

Precision precision_of(DType dtype) {
  if (dtype == DType::int4) return Precision::int4;
  if (dtype == DType::uint16) return Precision::int16;
  return dtype == DType::float32 ? Precision::float32 : Precision::int8;
}

}  // namespace

void grant_requests(Plan& plan, const Graph& graph, const QuantizeOptions& options,
                    Reporter& reporter) {
  set_defaults(plan, graph, options);
  Granter granter(plan, graph);
  std::set<std::string> unmet;
  for (const PrecisionRequest& request : options.requests) {
    const bool from_flag = request.place.empty();
    if (!is_available(request.precision, plan.scheme)) {
      if (from_flag) fail_as_unavailable("--precision", request.precision);
      unmet.insert(cat(request.place, " (", request.precision, ")"));
    } else if (!granter.grant(request) && from_flag) {
      fail_as_unknown(request, graph);
    } else if (!granter.changed_any() && from_flag && request.precision != Precision::float32) {
      reporter.warn(
          "precision-unavailable"_code,
          cat("--precision changes nothing for `", request.name, "`, which has no ",
              request.precision == Precision::int4 ? "quantized weights" : "quantized tensor"),
          "`analyze` lists the layers that are quantized");
    }
  }
  settle_float_layers(plan, graph);
  if (unmet.empty()) return;
  reporter.warn("precision-unavailable"_code,
                cat("the quantized model leaves out what this target lacks: ", join(unmet)),
                "choose a target that has it, or remove it from the file");
}

std::vector<PrecisionRequest> differences_by_node(const Plan& usual, const Plan& changed,
                                                  const Graph& graph) {
  std::vector<std::optional<DType>> stored(graph.values.size());
  for (size_t index = 0; index < changed.groups.size(); ++index) {
    const ScaleGroup& group = changed.groups[index];
    if (group.dtype == usual.groups[index].dtype) continue;
    for (const ValueId id : group.members) stored[id] = group.dtype;
  }
  std::vector<PrecisionRequest> requests;
  for (const Node& node : graph.nodes) {
    if (graph.device(node) != Device::npu || node.origin.sources.empty()) continue;
    const auto add = [&](std::optional<DType> dtype, Part part) {
      if (dtype) requests.push_back({node.origin.sources.front(), precision_of(*dtype), part});
    };
    const DType weights = changed.products[node.output].dtype;
    if (weights != usual.products[node.output].dtype) add(weights, Part::weights);
    for (const ValueId id : node.inputs) add(stored[id], Part::inputs);
    add(stored[node.output], Part::output);
  }
  return requests;
}

}  // namespace edgewise
