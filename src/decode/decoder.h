#pragma once

#include <variant>
#include "decode/classifier.h"
#include "decode/detector.h"
#include "decode/embedding.h"
#include "decode/pixel_decoders.h"
#include "decode/text.h"
#include "decode/text_boxes.h"

namespace edgewise {

/// Every kind of decoder. Each is a plain struct with `fields`, `classes`, `decode`, `draw`,
/// `caption`, `put_findings`, which adds its keys to an entry of `results`, and:
///
///   key          its name in files and in JSON
///   tasks        what a bundle's manifest may call it; with several, it has a field `task`
///   reads_heads  if so, `check` throws Invalid unless it reads only within heads of these shapes;
///                if not, it reads the one output, in the shape that `shape_read` gives
///
/// It may have a `batch`, `selects_results`, and an `upgrade` for older files.
using Decoder = std::variant<Detector, SemanticDecoder, MatteDecoder, DepthDecoder, TextBoxDecoder,
                             TextDecoder, EmbeddingDecoder, Classifier>;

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
  return std::ranges::any_of(decoders, [](const Decoder& one) {
    return std::holds_alternative<Detector>(one) || std::holds_alternative<TextBoxDecoder>(one);
  });
}

/// Whether they read a line of text.
inline bool reads_text(std::span<const Decoder> decoders) {
  return !decoders.empty() && std::holds_alternative<TextDecoder>(decoders[0]);
}

}  // namespace edgewise
