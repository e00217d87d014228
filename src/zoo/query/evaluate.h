#pragma once

#include "zoo/query/expression.h"

namespace edgewise::query {

/// Throws a Fault if a function is given the wrong type, or if the values grow without measure.
Document evaluate(const Expression& expression, const Document& root);

}  // namespace edgewise::query
