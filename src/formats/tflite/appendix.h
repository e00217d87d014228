#pragma once

#include <map>
#include <string>

namespace edgewise::tflite_format {

/// The entries of the dictionary that Ultralytics or we append to a model, in a ZIP file. What is
/// no string is given as JSON. Empty if there is none.
std::map<std::string, std::string> appended_metadata(std::string_view model);

/// What to append for those. Empty if they are.
std::string appendix_for(const std::map<std::string, std::string>& metadata);

}  // namespace edgewise::tflite_format
