#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace edgewise {

/// The known word that an unknown one in a vendor's file is a misspelling of. Null if it is like
/// none of them, as a newer tool's word would be.
std::optional<std::string> misspelt_word(std::string_view word, std::span<const std::string> known);

}  // namespace edgewise
