#pragma once

#include <string>
#include <vector>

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

}  // namespace edgewise
