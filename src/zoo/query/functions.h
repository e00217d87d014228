#pragma once

#include <span>

#include "zoo/query/expression.h"

namespace edgewise::query {

/// Throws Invalid if there is no such function, or if it cannot take these operands.
const Function& find_function(std::string_view name, std::span<const Expression> operands);

/// In place of an `&expression` stand its values for the items of the other argument.
/// Throws Invalid for an argument of the wrong type.
Document call_function(const Function& function, const Document::List& arguments);

}  // namespace edgewise::query
