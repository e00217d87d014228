#pragma once

#include "zoo/query/expression.h"

namespace edgewise::query {

/// Throws a Fault, also for an unknown function or a wrong number of arguments.
Expression parse(std::string_view text);

}  // namespace edgewise::query
