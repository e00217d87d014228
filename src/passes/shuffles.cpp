#include <cmath>

#include "passes/rules.h"
#include "passes/strided_view.h"

namespace edgewise::rules {
namespace {

std::optional<StridedView> view_through(const Shape& shape, std::span<const Operator> ops) {
  std::optional<StridedView> view(shape);
  for (const Operator& op : ops) {
    if (view) view = view->after(op);
  }
  return view;
}

/// The shuffles that turn one image's shape into the other's.
std::vector<Shuffle> shuffles_between(const Shape& from, const Shape& to) {
  std::vector<Shuffle> list;
  if (from.product() != to.product() || from[0] != to[0]) return list;
  for (int32_t groups = 2; from == to && groups <= std::min<int64_t>(from[1] / 2, UINT16_MAX);
       ++groups) {
    if (from[1] % groups == 0) list.push_back({Shuffling::channel_shuffle, groups});
  }
  const bool grows = to[2] > from[2];
  const Shape& large = grows ? to : from;
  const Shape& small = grows ? from : to;
  const int64_t side = large[2] / small[2];
  if (side == 1 || side > UINT16_MAX || large[2] != small[2] * side ||
      large[3] != small[3] * side) {
    return list;
  }
  for (const bool block_last : {false, true}) {
    list.push_back({grows ? Shuffling::depth_to_space : Shuffling::space_to_depth,
                    static_cast<int32_t>(side), block_last});
  }
  return list;
}

/// The one operator on an image that gives `view`: a shuffle, or a slice of its channels.
std::optional<Operator> single_operator(const Shape& from, const Shape& to,
                                        const StridedView& view) {
  for (const Shuffle& shuffle : shuffles_between(from, to)) {
    const auto [split, order, result] = shuffle.parts(from);
    if (view == view_through(from, std::array<Operator, 3>{Reshape{split}, Transpose{order},
                                                           Reshape{result}})) {
      return shuffle;
    }
  }
  const int64_t plane = from[2] * from[3];
  const int64_t step = to[1] > 1 ? view.distance(plane) / plane : 1;
  const Slice slice = Slice::whole(from).along(1, view.first() / plane, to[1], step);
  const bool inside = step > 0 && slice.starts[1] + (to[1] - 1) * step < from[1];
  if (to[1] < from[1] && inside && view == StridedView(from).after(slice)) return slice;
  return std::nullopt;
}

/// The block of pixels that a strided slice picks one of, if it is square and covers the image.
bool picks_one_pixel_of_block(const Slice& slice, const Shape& from, int64_t side) {
  bool picks = slice.shape[0] == from[0] && slice.shape[1] == from[1] && slice.steps[0] == 1 &&
               slice.steps[1] == 1;
  for (const int axis : {2, 3}) {
    picks = picks && slice.shape[axis] * side == from[axis] && slice.starts[axis] < side &&
            (slice.steps[axis] == side || slice.shape[axis] == 1);
  }
  return picks;
}

}  // namespace

/// Reshapes, transposes and slices that pass through other ranks, but start and end at an image.
Result fuse_shuffle(Rewriter& r, const Node& node) {
  constexpr size_t longest = 6;
  const Shape shape = r.result_type().shape;
  if (node.as<Reshape>() == nullptr || shape.rank() != 4 || shape.product() == 0) {
    return std::nullopt;
  }
  std::vector<Node> chain{node};
  std::vector<Operator> ops{node.op};
  while (chain.size() < longest) {
    const std::optional<Node> next = r.before(chain.back().inputs[0]);
    if (!next || !traits_of(next->op).moves_data) break;
    chain.push_back(*next);
    ops.insert(ops.begin(), next->op);
    const ValueId x = next->inputs[0];
    if (r.shape(x).rank() != 4 || r.type(x).elements() == 0) continue;
    const std::optional<StridedView> view = view_through(r.shape(x), ops);
    for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
      const Permutation order = as_nchw(identity_order(4), layout);
      const auto image = view ? view->after(Transpose{order}) : std::nullopt;
      const auto op =
          image ? single_operator(r.shape(x), permute(shape, order), *image) : std::nullopt;
      if (!op) continue;
      for (const Node& part : std::span(chain).subspan(1)) r.absorb(part);
      return r.transpose(r.add(*op, {x}), inverse(order));
    }
  }
  return std::nullopt;
}

/// Strided slices, one for each pixel of a block, joined as channels.
Result fuse_focus(Rewriter& r, const Node& node) {
  const auto* concat = node.as<Concat>();
  const int64_t side = std::llround(std::sqrt(node.inputs.size()));
  if (concat == nullptr || r.result_type().shape.rank() != 4 || concat->axis % 2 == 0 || side < 2 ||
      side * side != std::ssize(node.inputs)) {
    return std::nullopt;
  }
  const Permutation order =
      as_nchw(identity_order(4), concat->axis == 1 ? Layout::nchw : Layout::nhwc);
  std::vector<Node> slices;
  std::vector<int64_t> channels;
  for (const ValueId id : node.inputs) {
    const std::optional<Node> part = r.before<Slice>(id);
    if (!part || (!slices.empty() && part->inputs != slices[0].inputs)) return std::nullopt;
    const Slice slice = part->as<Slice>()->reordered(order);
    if (!picks_one_pixel_of_block(slice, permute(r.shape(part->inputs[0]), order), side)) {
      return std::nullopt;
    }
    for (int64_t channel = 0; channel < slice.shape[1]; ++channel) {
      channels.push_back((slice.starts[2] * side + slice.starts[3]) * slice.shape[1] + channel);
    }
    slices.push_back(*part);
  }
  for (auto part = slices.rbegin(); part != slices.rend(); ++part) r.absorb(*part);
  ValueId result = r.add(Shuffle{Shuffling::space_to_depth, static_cast<int32_t>(side)},
                         {r.transpose(slices[0].inputs[0], order)});
  if (std::adjacent_find(channels.begin(), channels.end(), std::greater_equal<>()) !=
      channels.end()) {
    result =
        r.add(Gather{1}, {result, r.constant(Tensor::integers({std::ssize(channels)}, channels))});
  }
  return r.transpose(result, inverse(order));
}

}  // namespace edgewise::rules
