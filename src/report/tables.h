#pragma once

#include "ir/model.h"

namespace edgewise {

/// A titled table of text, whose first row is the heading.
struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;

  static void fields(auto& self, auto&& field) {
    field("title", self.title);
    field("rows", self.rows);
  }
};

/// What the model takes and gives, and where it is cut. The terminal and the page both show these.
std::vector<Table> describe(const Description& description);

/// "DFL head, 80 classes, strides 8, 16, 32", or empty for a model of no known kind.
std::string summarize(const Description& description);

}  // namespace edgewise
