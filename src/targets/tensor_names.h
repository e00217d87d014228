#pragma once

#include <map>
#include <set>

#include "ir/model.h"

namespace edgewise {

/// Unique names for the tensors that pass between segments. A tensor has the user's name only if
/// it is just what the user's file calls so.
class TensorNames {
 public:
  explicit TensorNames(const Model& model);

  const std::string& of(ValueId id);

 private:
  const Graph& graph_;
  std::vector<std::string> outputs_;
  std::map<ValueId, std::string> names_;
  std::set<std::string> taken_;
};

}  // namespace edgewise
