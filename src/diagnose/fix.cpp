#include "diagnose/layer_errors.h"

#include <map>

#include "quantize/ranges.h"

namespace edgewise {
namespace {

RoundingSite in_16_bits(RoundingSite site) {
  const Quantization& levels = *site.storage.quantization;
  const auto doubled = [&](int32_t level) {
    return 2 * levels.scale() * static_cast<float>(level - levels.zero_point);
  };
  site.storage = {DType::uint16, site.storage.shape,
                  covering({doubled(0), doubled(UINT8_MAX)}, false, DType::uint16)};
  return site;
}

/// The least precision that the scheme runs and that removes most of the error.
std::optional<Precision> step_up(const Impact& impact, const Scheme& scheme,
                                 FunctionRef<double(const RoundingSite&)> impact_of) {
  const DType stored = impact.site.storage.dtype;
  if (stored == DType::int4) return Precision::int8;
  if (stored == DType::uint8 && scheme.has_int16 &&
      impact_of(in_16_bits(impact.site)) < distortion_of(impact.results) / 2) {
    return Precision::int16;
  }
  return scheme.has_float ? std::optional(Precision::float32) : std::nullopt;
}

void add_flag(std::vector<std::string>& words, const char* flag,
              std::span<const std::string> values) {
  if (!values.empty()) words.emplace_back(flag);
  append(words, values);
}

}  // namespace

std::vector<std::string> fix_for(std::span<const LayerError> layers, const Graph& real,
                                 const Scheme& scheme,
                                 FunctionRef<double(const RoundingSite&)> impact_of) {
  constexpr size_t most_layers = 8;
  constexpr double least_share = 0.02;
  constexpr double goal_db = 35;
  double left = 0;
  for (const LayerError& layer : layers) left += layer.distortion();
  const Dataflow flow(real);
  // A later word overrides an earlier one, and `=int8` for weights also speaks of tensors.
  std::multimap<Precision, std::string> by_bits;
  std::vector<std::string> nodes;
  for (const LayerError& layer : layers.first(std::min(layers.size(), most_layers))) {
    std::multimap<Precision, std::string> own;
    bool needs_host = false;
    for (const std::optional<Impact>& impact : {layer.activations, layer.weights}) {
      const double distortion = impact ? distortion_of(impact->results) : 0;
      if (distortion <= least_share * left || decibels(left) >= goal_db) continue;
      left -= distortion;
      if (const std::optional<Precision> precision = step_up(*impact, scheme, impact_of)) {
        own.emplace(*precision, cat(name_for_flag(real, flow, impact->site), "=", *precision));
      } else {
        needs_host = layer.op != "input";
      }
    }
    needs_host ? nodes.push_back(layer.node) : by_bits.merge(own);
  }
  std::vector<std::string> precisions;
  precisions.reserve(by_bits.size());
  for (const auto& [precision, word] : by_bits) precisions.push_back(word);
  std::vector<std::string> words;
  add_flag(words, "--precision", precisions);
  add_flag(words, "--run-on-cpu", nodes);
  return words;
}

}  // namespace edgewise
