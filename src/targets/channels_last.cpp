#include "targets/channels_last.h"

#include "compile/images.h"

namespace edgewise {
namespace {

/// For each axis of the node's output, the axis of its inputs that it is. Null if it mixes them.
std::optional<Permutation> order_of_axes(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  const Shape& to = graph.shape(node.output);
  if (to.rank() != 4) return std::nullopt;
  if (const auto* transpose = node.as<Transpose>()) return transpose->order;
  if (node.as<Reshape>() != nullptr && from.rank() == 4) {
    // With one channel or one pixel, a reshape stands for the transpose.
    const auto is_flat = [](const Shape& map) { return map[1] == 1 || map[2] * map[3] == 1; };
    if (is_flat(from) && to == permute(from, nchw_to_nhwc())) return nchw_to_nhwc();
    if (is_flat(to) && to == permute(from, nhwc_to_nchw())) return nhwc_to_nchw();
  }
  const bool is_dense = node.as<MatMul>() != nullptr && graph.constant(node.inputs[1]) != nullptr;
  if (is_dense || reordered(node.op, nchw_to_nhwc())) return Permutation{0, 1, 2, 3};
  return std::nullopt;
}

}  // namespace

std::vector<bool> find_channels_last(const Graph& graph) {
  std::vector<std::optional<int>> channel_axes;
  for (const bool is_image : find_images(graph)) {
    channel_axes.push_back(is_image ? std::optional(1) : std::nullopt);
  }
  const auto pass = [&](ValueId from, ValueId to, const Permutation& new_axes) {
    if (channel_axes[from] && !channel_axes[to] && graph.shape(to).rank() == 4 &&
        graph.constant(to) == nullptr) {
      channel_axes[to] = new_axes[*channel_axes[from]];
    }
  };
  for (const Node& node : graph.nodes) {
    if (const std::optional<Permutation> order = order_of_axes(graph, node)) {
      for (const ValueId id : node.inputs) pass(id, node.output, inverse(*order));
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (const std::optional<Permutation> order = order_of_axes(graph, *node)) {
      for (const ValueId id : node->inputs) pass(node->output, id, *order);
    }
  }
  std::vector<bool> last;
  last.reserve(channel_axes.size());
  for (const std::optional<int> axis : channel_axes) last.push_back(axis == 3);
  return last;
}

}  // namespace edgewise
