#pragma once

#include <optional>
#include <random>
#include <string>

namespace edgewise::fuzz {

using Random = std::minstd_rand;

/// The file with one of its values changed and its form kept, which changing bytes seldom achieves.
/// Null if `bytes` is not of a kind that has such a form.
std::optional<std::string> with_a_value_changed(std::string_view bytes, Random& random);

/// A compiled model's checksum made right.
void mend_checksum(std::string& bytes);

}  // namespace edgewise::fuzz
