#pragma once

#include "cli/verb.h"

namespace edgewise::cli {

/// The verb by which the shells' scripts ask.
inline constexpr std::string_view completion_request = "__complete";

/// What may stand in place of the last of `words`. If nothing, the shell offers files.
std::vector<std::string> completions(const Grammar& grammar, std::span<const std::string> words);

std::string_view completion_script(Shell shell);

}  // namespace edgewise::cli
