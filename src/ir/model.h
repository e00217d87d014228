#pragma once

#include "decode/results.h"
#include "ir/graph.h"
#include "tensor/recipe.h"

namespace edgewise {

/// What a model takes and gives and what that means. It is the same at every stage.
struct Description {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<CutPoint> cut;  ///< For a detector, in the order of Graph::heads.
  std::optional<Detector> detector;
  std::optional<Classifier> classifier;
  std::vector<std::string> class_names;  ///< Empty if unknown.

  /// 0 for a model that is neither a detector nor a classifier.
  int32_t classes() const;
  /// The class's name, or its number.
  std::string label(int32_t class_index) const;

  static void fields(auto& self, auto&& field) {
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("cut", self.cut);
    field("detector", self.detector);
    field("classifier", self.classifier);
    field("class_names", self.class_names);
  }
};

struct Model {
  Description description;
  Graph graph;
};

/// Throws Invalid unless the graph is sound and the description fits it.
void verify(const Model& model);

}  // namespace edgewise
