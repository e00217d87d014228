#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace edgewise {

/// The network that a model file's stem names: exactly, then ignoring case and punctuation, then
/// without its suffixes, last first. A suffix that names a task, such as `seg`, is never dropped.
std::optional<std::string> match_network(std::string_view stem,
                                         std::span<const std::string> networks);

}  // namespace edgewise
