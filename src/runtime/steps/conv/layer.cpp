#include "runtime/steps/conv/layer.h"

#include <numeric>

namespace edgewise::runtime {
namespace {

using kernels::Operands;
using kernels::word_size;

int32_t zero_of(const Tensor& weights) {
  return weights.type().is_quantized() ? weights.type().quantization->zero_point : 0;
}

}  // namespace

Arrangement Arrangement::by_taps(const Shape& weights, int64_t taps_per_run) {
  const int64_t channels = weights[1];
  const int64_t taps = weights[2] * weights[3];
  Arrangement arrangement{taps / taps_per_run, channels * taps_per_run, {}};
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      arrangement.sources.push_back(static_cast<int32_t>(channel * taps + tap));
    }
  }
  return arrangement;
}

Layer::Layer(const Site& site, const kernels::ProductKernel& kernel, const Arrangement& arrangement,
             int64_t groups)
    : groups_(groups),
      own_filters_(site.output().shape[3]),
      filters_(own_filters_ / groups * arrangement.pixels),
      layout_(kernel, arrangement.runs,
              arrangement.run_length + (arrangement.pixels - 1) * arrangement.shift, filters_),
      weights_(weight_bytes() + kernels::Filters::slack),
      initial_(layout_.padded_columns() * groups * word_size),
      initial_high_(
          site.input(0).dtype == DType::uint16 ? layout_.padded_columns() * groups * word_size : 0),
      post_ops_(site, arrangement.pixels, kernel.max_columns) {
  const Tensor& weights = *site.graph.constant(site.node.inputs[1]);
  switch (kernel.operands) {
    case Operands::floats: pack<float, float>(weights, arrangement); break;
    case Operands::int16_pairs: pack<int8_t, int16_t>(weights, arrangement); break;
    default: pack<int8_t, int8_t>(weights, arrangement);
  }
  const bool wide = &kernel == &site.kernels.wide_product || &kernel == &site.kernels.split_product;
  start_sums(site, centre_of(site.input(0), kernel), wide);
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t index = 0; index < layout_.blocks(); ++index) {
      const auto block = layout_.block(index);
      const int64_t slot = (group * layout_.padded_columns() + block.first_column) * word_size;
      if (!blocks_.empty()) blocks_.back().filters.upcoming_bytes = block.bytes;
      blocks_.push_back({group,
                         group * filters_ + block.first_column,
                         {.weights = weights_.data() + group * layout_.bytes() + block.byte_offset,
                          .initial = initial_.data() + slot,
                          .initial_high = wide ? initial_high_.data() + slot : nullptr,
                          .runs = arrangement.runs,
                          .words_per_run = layout_.words_per_run(),
                          .columns = block.columns}});
    }
  }
}

template <class Stored, class Operand>
void Layer::pack(const Tensor& weights, const Arrangement& arrangement) {
  const int64_t depth = Conv::depth(weights.type());
  const int64_t length = arrangement.run_length;
  const int64_t column_size = layout_.column_bytes() / int64_t{sizeof(Operand)};
  const int64_t run_size = column_size / arrangement.runs;
  const bool in_order = std::is_sorted(arrangement.sources.begin(), arrangement.sources.end()) &&
                        std::ssize(arrangement.sources) == depth && arrangement.runs == 1;
  const auto centred = [zero = static_cast<Stored>(zero_of(weights))](Stored weight) {
    return static_cast<Operand>(weight - zero);
  };
  const auto arrange = [&](const Stored* filter, Operand* to) {
    if (in_order) return void(std::transform(filter, filter + depth, to, centred));
    const int32_t* sources = arrangement.sources.data();
    for (int64_t run = 0; run < arrangement.runs; ++run, sources += length, to += run_size) {
      std::transform(sources, sources + length, to, [=](int32_t source) {
        return source == Arrangement::unused ? Operand{} : centred(filter[source]);
      });
    }
  };
  std::vector<Operand> columns;
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t index = 0; index < layout_.blocks(); ++index) {
      const auto block = layout_.block(index);
      columns.assign(block.bytes / sizeof(Operand), 0);
      for (int64_t column = 0; column < block.columns; ++column) {
        const int64_t filter = group * filters_ + block.first_column + column;
        arrange(weights.view().as<Stored>() + filter % own_filters_ * depth,
                &columns[column * column_size + filter / own_filters_ * arrangement.shift]);
      }
      layout_.pack_columns(block, std::as_bytes(std::span(columns)).data(),
                           weights_.data() + group * layout_.bytes());
    }
  }
}

void Layer::start_sums(const Site& site, int32_t centre, bool in_two_parts) {
  const Tensor& weights = *site.graph.constant(site.node.inputs[1]);
  const Tensor& bias = *site.graph.constant(site.node.inputs[2]);
  const kernels::Encoding input = encoding_of(site.input(0));
  const int64_t depth = Conv::depth(weights.type());
  if (input.quantized) multipliers_.resize(layout_.padded_columns() * groups_);
  for (int64_t column = 0; column < filters_ * groups_; ++column) {
    const int64_t slot = column / filters_ * layout_.padded_columns() + column % filters_;
    const int64_t filter = column % own_filters_;
    if (!input.quantized) {
      reinterpret_cast<float*>(initial_.data())[slot] = bias.values<float>()[filter];
      continue;
    }
    // Kernels multiply the staged integers, so the zero point's share comes off beforehand.
    const auto own = weights.values<int8_t>().subspan(filter * depth, depth);
    const int64_t total = std::accumulate(own.begin(), own.end(), 0) - depth * zero_of(weights);
    const int64_t sum = bias.values<int32_t>()[filter] - total * (input.zero_point - centre);
    if (in_two_parts) {
      start_wide_sum(sum, initial_.data(), initial_high_.data(), slot);
    } else {
      reinterpret_cast<int32_t*>(initial_.data())[slot] = static_cast<int32_t>(sum);
    }
    multipliers_[slot] = sum_multiplier(site.input(0), weights.type(), filter, site.output());
  }
}

kernels::Store Layer::store(const Call& call, const Block& block, int64_t pixel) const {
  kernels::Store store = post_ops_.store(call, pixel, block.first_filter);
  if (!multipliers_.empty()) {
    store.multipliers = &multipliers_[(block.filters.initial - initial_.data()) / word_size];
  }
  return store;
}

}  // namespace edgewise::runtime
