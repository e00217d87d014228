#pragma once

#include <nanobind/nanobind.h>

namespace edgewise::python {

/// What the packages that stand in for vendors' own need.
void define_for_shims(nanobind::module_& module);

}  // namespace edgewise::python
