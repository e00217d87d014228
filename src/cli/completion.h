#pragma once

#include "cli/verb.h"

namespace edgewise::cli {

enum class Shell { bash, fish, zsh };
constexpr auto names(Shell) { return std::array{"bash", "fish", "zsh"}; }

std::string_view completion_script(Shell shell);

/// Prints the answer if the words start with a verb for programs, and says whether they do.
/// `__complete` lists what may stand in place of the last word; if nothing, the shell offers files.
/// `__flags` gives each verb's flags as JSON, from which Python's keywords are written.
bool answer_hidden_verb(const Grammar& grammar, std::span<const std::string> words);

}  // namespace edgewise::cli
