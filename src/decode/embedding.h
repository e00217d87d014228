#pragma once

#include "decode/painter.h"

namespace edgewise {

/// A vector that is compared with others by its direction.
struct EmbeddingDecoder {
  static constexpr std::string_view key = "embedding";
  static constexpr std::array tasks{"embedding"};
  static constexpr bool reads_heads = true;
  static constexpr int32_t classes = 0;

  int32_t index = 0;  ///< Among the heads.
  int32_t size = 0;   ///< The head may have further tokens after it.

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) {
    field("index", self.index);
    field("size", self.size);
  }
};

}  // namespace edgewise
