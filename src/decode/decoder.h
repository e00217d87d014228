#pragma once

#include <variant>
#include "decode/classifier.h"
#include "decode/detector.h"

namespace edgewise {

/// Every kind of decoder. Each is a plain struct with `fields`, `classes`, `decode`, `draw`,
/// `put_findings`, which adds its keys to an entry of `results`, and:
///
///   key          its name in files and in JSON
///   tasks        what a bundle's manifest may call it; with several, it has a field `task`
///   reads_heads  if so, `check` throws Invalid unless it reads only within heads of these shapes;
///                if not, it reads the one output, in the shape that `shape_read` gives
///
/// It may have a `batch`, `selects_results`, and an `upgrade` for older files.
using Decoder = std::variant<Detector, Classifier>;

/// Calls `visit` with an empty decoder of each kind.
void for_each_kind_of_decoder(auto&& visit) {
  [&]<class... Kinds>(const std::variant<Kinds...>&) { (visit(Kinds{}), ...); }(Decoder());
}

void for_each_decoder(auto&& decoders, auto&& visit) {
  for (auto& decoder : decoders) std::visit(visit, decoder);
}

inline bool reads_heads(const Decoder& decoder) {
  return std::visit([](const auto& own) { return own.reads_heads; }, decoder);
}

/// Whether one takes its results from the outputs, where it is given them.
inline bool reads_listing(std::span<const Decoder> decoders) {
  return std::ranges::any_of(decoders, [](const Decoder& one) {
    return std::holds_alternative<Detector>(one) && std::get<Detector>(one).listing;
  });
}

/// Whether their findings have boxes.
inline bool finds_objects(std::span<const Decoder> decoders) {
  return std::ranges::any_of(
      decoders, [](const Decoder& one) { return std::holds_alternative<Detector>(one); });
}

inline Findings decode(std::span<const Decoder> decoders, const Decodable& item,
                       const DecodeOptions& options) {
  Findings findings;
  for_each_decoder(decoders, [&](const auto& own) { own.decode(item, options, findings); });
  return findings;
}

}  // namespace edgewise
