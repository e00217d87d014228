#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "ir/model.h"

namespace edgewise {

/// The user's model, byte for byte.
struct SourceFiles {
  std::string model;
  std::map<std::string, std::string> external;  ///< Weight files, by the name that the model gives.
};

/// Shapes for inputs, by name, where the file leaves axes free.
using InputShapes = std::map<std::string, Shape>;

/// A source model as a graph, with constants folded and nothing else rewritten.
struct Import {
  Model model;
  std::map<std::string, std::string> metadata;
};

}  // namespace edgewise
