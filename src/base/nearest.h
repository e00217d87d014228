#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

/// At most `count` of the `known` names that a user may have meant by `wanted`, best first: those
/// that differ only in case and punctuation, then those that contain it, are part of it or are a
/// few keystrokes away. Other names are given only if there is none of these.
std::vector<std::string> nearest_names(std::string_view wanted, std::span<const std::string> known,
                                       size_t count);

}  // namespace edgewise
