#pragma once

#include "base/document.h"
#include "decode/findings.h"
#include "decode/painter.h"

namespace edgewise {

/// A model whose one output scores each class, or the second of two.
struct Classifier {
  static constexpr std::string_view key = "classifier";
  static constexpr std::array tasks{"classify"};
  static constexpr bool reads_heads = false;

  int32_t classes = 0;
  bool gives_logits = false;  ///< The graph does not end in a softmax or sigmoid.

  /// One row, with a score for each class or one that decides two.
  Shape shape_read(const Shape& output, int32_t batch) const {
    return {1, classes == 2 && output.product() == batch ? 1 : classes};
  }
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) {
    field("classes", self.classes);
    field("gives_logits", self.gives_logits);
  }
};

}  // namespace edgewise
