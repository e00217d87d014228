#pragma once

// What the packages that stand in for vendors' own need.

#include <string>

namespace edgewise::python {

/// What a Hailo model script does to the data for an input, as JSON.
std::string scripted_input(const std::string& script, size_t index);

}  // namespace edgewise::python
