#pragma once

#include "zoo/query/expression.h"

namespace edgewise {

/// A JMESPath expression. Both steps throw an Error that shows the place of the fault.
class Query {
 public:
  explicit Query(std::string text);

  Document search(const Document& root) const;

 private:
  std::string text_;
  query::Expression expression_;
};

}  // namespace edgewise
