#pragma once

#include "decode/dense_map.h"
#include "decode/painter.h"

namespace edgewise {

/// A map of the shrunk cores of lines of text, as in DBNet. docs/tasks.md gives the steps.
struct TextBoxDecoder {
  static constexpr std::string_view key = "text_boxes";
  static constexpr std::array tasks{"text-boxes"};
  static constexpr bool reads_heads = true;
  static constexpr int32_t classes = 1;

  DenseMap map;

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) { field("map", self.map); }
};

}  // namespace edgewise
