#include "passes/legalize/parts.h"
#include "passes/passes.h"

namespace edgewise {
namespace {

legalizations::Result fold_batch(Builder& b, const Node& node) {
  return legalizations::batch_of(b) == 1 ? fold_items(b, node) : std::nullopt;
}

struct Entry {
  legalizations::Result (*apply)(Builder&, const Node&);
  std::string_view description;
};

constexpr std::array<Entry, names(Legalization{}).size()> entries{{
    {legalizations::decompose, "simpler operators"},
    {legalizations::reshape_to_4d, "the same operator on four axes"},
    {fold_batch, "groups of channels"},
    {legalizations::to_channel_axis, "the same operator on the channels, between transposes"},
    {legalizations::to_last_axis, "the same operator on the last axis, between transposes"},
    {legalizations::as_conv, "a convolution"},
    {legalizations::as_pool, "a pool"},
    {legalizations::as_products, "two matrix products"},
    {legalizations::as_slices, "slices and concatenations"},
    {legalizations::as_transposes, "transposes of four axes"},
    {legalizations::pad_first, "a window with explicit padding"},
    {legalizations::chain_pools, "a chain of smaller pools"},
    {legalizations::split_kernel, "a sum of smaller kernels"},
    {legalizations::split_channels, "layers with fewer channels"},
    {legalizations::split_in_steps, "smaller steps"},
    {legalizations::fold_stride, "a shorter stride on more channels"},
    {legalizations::stride_afterwards, "stride 1 and a slice"},
    {legalizations::fill_dilation, "a plain kernel with zeros"},
    {legalizations::widen_kernel, "a wider kernel"},
    {legalizations::conv_and_shuffle, "a depth-to-space"},
    {legalizations::other_block_order, "the other order of channels"},
    {legalizations::unroll, "its steps, unrolled"},
}};

}  // namespace

std::string_view describe(Legalization legalization) {
  return entries[static_cast<size_t>(legalization)].description;
}

std::optional<ValueId> apply(Legalization legalization, Builder& b, const Node& node) {
  const Type type = b.type(node.output);
  if (type.dtype != DType::float32 || type.elements() == 0) return std::nullopt;
  const std::optional<ValueId> result = entries[static_cast<size_t>(legalization)].apply(b, node);
  require(!result || b.type(*result) == type, "the legalization ", legalization, " changed a type");
  return result;
}

}  // namespace edgewise
