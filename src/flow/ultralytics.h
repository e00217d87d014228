#pragma once

#include <map>

#include "ir/model.h"

namespace edgewise {

/// If the metadata shows an Ultralytics export, takes its preprocessing and class names.
void adopt_ultralytics_metadata(const std::map<std::string, std::string>& metadata,
                                Description& description, Reporter& reporter);

/// The strings of a Python dictionary or list, such as `{0: 'cat', 1: "dog's"}`, in order.
std::vector<std::string> python_strings(std::string_view literal);

}  // namespace edgewise
