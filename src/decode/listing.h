#pragma once

#include "decode/findings.h"

namespace edgewise {

/// Where a graph's own outputs list its detections, for a selection that is run as it is.
struct Listing {
  /// In an output that is a table with any number of rows.
  struct Column {
    int32_t output = 0;
    int32_t index = 0;
    int32_t count = 1;  ///< Of the table's columns.
    bool is_transposed = false;

    static void fields(auto& self, auto&& field) {
      field("output", self.output);
      field("index", self.index);
      field("count", self.count);
      field("transposed", self.is_transposed);
    }
  };

  Column score;
  Column box;                   ///< The first of four.
  std::optional<Column> label;  ///< Null if there is one class.
  int32_t first_label = 0;
  BoxFormat format;
  bool is_zoomed = false;  ///< An input tells the graph the image's size.

  /// Best first, in the input's pixels. `item` has all outputs.
  std::vector<Detection> read(const Decodable& item, int32_t classes) const;

  static void fields(auto& self, auto&& field) {
    field("score", self.score);
    field("box", self.box);
    field("label", self.label);
    field("first_label", self.first_label);
    field("format", self.format);
    field("zoomed", self.is_zoomed);
  }
};

}  // namespace edgewise
