#pragma once

#include "decode/dense_map.h"
#include "decode/painter.h"

namespace edgewise {

/// Scores for the characters at each step along a line, read by CTC. The class names are the
/// characters, and the blank's is empty.
struct TextDecoder {
  static constexpr std::string_view key = "text";
  static constexpr std::array tasks{"text"};
  static constexpr bool reads_heads = true;

  int32_t classes = 0;
  int32_t index = 0;                      ///< Among the heads.
  std::array<int32_t, 3> axes{2, -1, 1};  ///< As in Cells, with a column for each step.
  bool gives_logits = true;

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) {
    field("classes", self.classes);
    field("index", self.index);
    field("axes", self.axes);
    field("gives_logits", self.gives_logits);
  }
};

}  // namespace edgewise
