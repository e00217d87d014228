#pragma once

#include <unordered_map>

#include "ir/graph.h"

namespace edgewise {

/// What importing has found out about one of the user's tensors.
struct TensorFact {
  std::string text;  ///< Its type and shape, and the values of a small constant.
  bool constant = false;

  TensorFact(const Graph& graph, ValueId id);
};

using TensorFacts = std::unordered_map<std::string, TensorFact>;

/// It keeps what was found before the fault, for the report.
class ImportFailure : public Error {
 public:
  ImportFailure(std::vector<Diagnostic> errors, TensorFacts known)
      : Error(std::move(errors)), facts(std::move(known)) {}

  TensorFacts facts;
};

}  // namespace edgewise
