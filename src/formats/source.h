#pragma once

#include <map>
#include <string>

#include "formats/tensor_facts.h"
#include "ir/model.h"

namespace edgewise {

struct ModelFormat;

/// The user's model, byte for byte.
struct SourceFiles {
  const ModelFormat* format = nullptr;  ///< Null if there is no model.
  std::string model;
  std::map<std::string, std::string> external =
      {};  ///< Weight files, by the name that the model gives.
};

/// Shapes for inputs, by name, where the file leaves axes free.
using InputShapes = std::map<std::string, Shape>;

/// What the flags say about a model's inputs.
struct GivenInputs {
  InputShapes shapes;
  std::vector<FixedInput> fixed = {};
  std::vector<std::string> states = {};  ///< Their free axes need no sizes.
};

/// One of the user's nodes, with the names of its tensors.
struct SourceNode {
  std::string name;  ///< Unique: a name that the file repeats has `#position` added.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> originals = {};  ///< In the model that a vendor's parser made it from.
};

/// A source model as a graph, with constants folded and nothing else rewritten.
struct Import {
  Model model;
  std::map<std::string, std::string> metadata;
  std::vector<SourceNode> nodes;
  /// For a tensor that only renames another, the name of its value in the graph.
  std::map<std::string, std::string> aliases;
  TensorFacts facts;  ///< Where they say more than the file does.
};

}  // namespace edgewise
