#include "pipeline/at_cut.h"

#include "ir/builder.h"

namespace edgewise {
namespace {

/// By its tensor's name, or else as the last value that its node makes.
std::optional<ValueId> value_at(const Graph& graph, const CutPoint& point) {
  std::optional<ValueId> found;
  for (const Node& node : graph.nodes) {
    if (graph.values[node.output].name == point.tensor) return node.output;
    if (!node.origin.sources.empty() && node.origin.sources.back() == point.node) {
      found = node.output;
    }
  }
  return found;
}

}  // namespace

Model ending_at_cut(Model model) {
  Description& description = model.description;
  if (description.cut.empty() || model.graph.layout != Layout::nchw) {
    throw Error("invalid-cut"_code, "the model has no cut, or is compiled already",
                "give the source model or its archive, and name its end nodes");
  }
  Builder b;
  b.graph = std::move(model.graph);
  b.graph.outputs.clear();
  description.outputs.clear();
  for (const CutPoint& point : description.cut) {
    std::optional<ValueId> id = value_at(b.graph, point);
    if (!id) {
      throw Error("invalid-cut"_code,
                  cat("this stage does not keep the tensor `", point.tensor, "`"),
                  "end the network at the node before it", {point.node});
    }
    if (const Value value = b.graph.values[*id]; value.source_shape.rank() > 0) {
      id = b.transpose(b.reshape(*id, permute(value.source_shape, value.source_order)),
                       inverse(value.source_order));
    }
    b.graph.outputs.push_back(*id);
    const Type type = b.type(*id);
    description.outputs.push_back(
        {point.tensor, type.shape, cat(type.is_real() ? DType::float32 : type.dtype), {}, {}});
  }
  std::erase_if(description.decoders, std::not_fn(reads_heads));
  description.epilogue.reset();
  description.dropped_outputs.clear();
  return {std::move(description), pruned(std::move(b.graph))};
}

}  // namespace edgewise
