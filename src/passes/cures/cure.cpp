#include "passes/cures/cures.h"
#include "passes/passes.h"

namespace edgewise {
namespace {

cures::Result fold_batch(Builder& b, const Node& node) {
  return cures::batch_of(b) == 1 ? fold_items(b, node) : std::nullopt;
}

struct Entry {
  cures::Result (*apply)(Builder&, const Node&);
  std::string_view description;
};

constexpr std::array<Entry, names(Cure{}).size()> entries{{
    {cures::decompose, "simpler operators"},
    {cures::reshape_to_4d, "the same on four axes"},
    {fold_batch, "groups of channels"},
    {cures::to_channel_axis, "the same on the channels, between transposes"},
    {cures::to_last_axis, "the same on the last axis, between transposes"},
    {cures::as_conv, "a convolution"},
    {cures::as_pool, "a pool"},
    {cures::as_products, "two matrix products"},
    {cures::as_slices, "slices and concatenations"},
    {cures::as_transposes, "transposes of four axes"},
    {cures::pad_first, "a window with its padding spelled out"},
    {cures::chain_pools, "a chain of smaller pools"},
    {cures::split_kernel, "a sum of smaller kernels"},
    {cures::split_channels, "layers with fewer channels"},
    {cures::split_in_steps, "smaller steps"},
    {cures::stride_afterwards, "stride 1 and a slice"},
    {cures::fill_dilation, "a plain kernel with zeros"},
    {cures::widen_kernel, "a wider kernel"},
    {cures::conv_and_shuffle, "a depth-to-space"},
    {cures::other_block_order, "the other order of channels"},
    {cures::unroll, "its steps, unrolled"},
}};

}  // namespace

std::string_view describe(Cure cure) { return entries[static_cast<size_t>(cure)].description; }

std::optional<ValueId> apply(Cure cure, Builder& b, const Node& node) {
  const Type type = b.type(node.output);
  if (type.dtype != DType::float32 || type.elements() == 0) return std::nullopt;
  const std::optional<ValueId> result = entries[static_cast<size_t>(cure)].apply(b, node);
  require(!result || b.type(*result) == type, "the cure ", cure, " changed a type");
  return result;
}

}  // namespace edgewise
