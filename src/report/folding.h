#pragma once

#include <string>
#include <vector>

namespace edgewise {

/// What a graph's drawing needs to know of a node.
struct Vertex {
  std::string kind;  ///< Equal for nodes that are alike. Empty for one that must stay in sight.
  std::vector<int> from;  ///< Earlier vertices.
};

/// Items that have one way in and one way out, and whose like occurs again.
struct Block {
  std::vector<int> items;  ///< In running order.
  int count = 0;           ///< Of its like, itself included.
};

/// An item is a vertex, or from the number of vertices on, a block.
struct Folding {
  std::vector<Block> blocks;  ///< Each after those in it.
  std::vector<int> top;       ///< In running order.
};

/// Folds the block that saves the most boxes, then the next, so that blocks nest.
Folding fold_repeats(const std::vector<Vertex>& vertices);

}  // namespace edgewise
