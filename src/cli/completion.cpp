#include "cli/completion.h"

#include <embedded/bash_completion.h>
#include <embedded/fish_completion.h>
#include <embedded/zsh_completion.h>

#include <CLI/CLI.hpp>

namespace edgewise::cli {
namespace {

std::vector<std::string> candidates(const Grammar& grammar, std::span<const std::string> before,
                                    bool is_flag) {
  const CLI::App* verb = &grammar.app;
  for (const std::string& word : before) {
    for (const CLI::App* inner : verb->get_subcommands(nullptr)) {
      if (inner->get_name() == word) verb = inner;
    }
  }
  const std::string last = before.empty() ? "" : before.back();
  const bool follows_flag = last.starts_with('-');
  std::vector<std::string> words;
  for (const CLI::Option* option : verb->get_options()) {
    for (const std::string& name : is_flag ? option->get_lnames() : std::vector<std::string>()) {
      words.push_back("--" + name);
    }
    const bool is_due = follows_flag ? option->check_name(last) : option->get_positional();
    if (!is_flag && is_due && grammar.choices.contains(option)) return grammar.choices.at(option);
  }
  if (is_flag || (follows_flag && last != "--json")) return words;
  for (const CLI::App* inner : verb->get_subcommands(nullptr)) words.push_back(inner->get_name());
  return words;
}

}  // namespace

std::vector<std::string> completions(const Grammar& grammar, std::span<const std::string> words) {
  if (words.empty()) return {};
  const std::string& typed = words.back();
  std::vector<std::string> found =
      candidates(grammar, words.first(words.size() - 1), typed.starts_with('-'));
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(typed); });
  return found;
}

std::string_view completion_script(Shell shell) {
  if (shell == Shell::bash) return embedded::bash_completion;
  return shell == Shell::fish ? embedded::fish_completion : embedded::zsh_completion;
}

}  // namespace edgewise::cli
