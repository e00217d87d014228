#pragma once

#include "python/objects.h"

namespace edgewise::python {

/// Both callables take the node's attributes as JSON, and a list of its inputs. They return text
/// where they fail. See edgewise/operators.py.
void define_in_python(const std::string& op_type, const Object& infer, const Object& run);

}  // namespace edgewise::python
