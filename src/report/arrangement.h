#pragma once

#include <vector>

namespace edgewise {

/// Boxes of one size in rows. Positions are their centres, in hundredths of a box's width.
struct Arrangement {
  struct Edge {
    int from = 0;
    int to = 0;
    std::vector<int> through = {};  ///< Its position in each row between. Empty if it has no route.

    auto operator<=>(const Edge& other) const = default;

    static void fields(auto& self, auto&& field) {
      field("from", self.from);
      field("to", self.to);
      field("through", self.through);
    }
  };

  std::vector<int> rows;
  std::vector<int> positions;
  std::vector<Edge> edges;

  static void fields(auto& self, auto&& field) {
    field("rows", self.rows);
    field("positions", self.positions);
    field("edges", self.edges);
  }
};

/// By Graphviz, or plainly where that would take long. Edges lead to later boxes, and are sorted.
Arrangement arrange(int boxes, std::vector<Arrangement::Edge> edges);

}  // namespace edgewise
