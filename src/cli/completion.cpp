#include "cli/completion.h"

#include <embedded/bash_completion.h>
#include <embedded/fish_completion.h>
#include <embedded/zsh_completion.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include "formats/json.h"

namespace edgewise::cli {
namespace {

std::vector<std::string> candidates(const Grammar& grammar, std::span<const std::string> before,
                                    bool is_flag) {
  const CLI::App* verb = &grammar.verb_in(before);
  const std::string last = before.empty() ? "" : before.back();
  const bool follows_flag = last.starts_with('-');
  std::vector<std::string> words;
  for (const CLI::Option* option : verb->get_options()) {
    for (const std::string& name : is_flag ? option->get_lnames() : std::vector<std::string>()) {
      words.push_back("--" + name);
    }
    const bool is_due = follows_flag ? option->check_name(last) : option->get_positional();
    if (!is_flag && is_due && !grammar.of(option).words.empty()) return grammar.of(option).words;
  }
  if (is_flag || (follows_flag && last != "--json")) return words;
  for (const CLI::App* inner : verb->get_subcommands(nullptr)) words.push_back(inner->get_name());
  return words;
}

void add_flags(const Grammar& grammar, const CLI::App& outer, const std::string& prefix,
               Document& verbs) {
  for (const CLI::App* verb : outer.get_subcommands(nullptr)) {
    Document flags;
    for (const CLI::Option* option : verb->get_options()) {
      if (option->get_lnames().empty()) continue;
      const auto [takes, words] = grammar.of(option);
      flags.add(option->get_lnames()[0],
                Document().add("takes", to_document(takes)).add("words", to_document(words)));
    }
    verbs.add(prefix + verb->get_name(), flags);
    add_flags(grammar, *verb, verb->get_name() + "-", verbs);
  }
}

}  // namespace

bool answer_hidden_verb(const Grammar& grammar, std::span<const std::string> words) {
  if (Document verbs; words.size() == 1 && words[0] == "__flags") {
    add_flags(grammar, grammar.app, "", verbs);
    std::cout << to_json(verbs) << '\n';
    return true;
  }
  if (words.empty() || words[0] != "__complete") return false;
  const std::string& typed = words.back();
  for (const std::string& word :
       candidates(grammar, words.first(words.size() - 1), typed.starts_with('-'))) {
    if (word.starts_with(typed)) std::cout << word << '\n';
  }
  return true;
}

std::string_view completion_script(Shell shell) {
  if (shell == Shell::bash) return embedded::bash_completion;
  return shell == Shell::fish ? embedded::fish_completion : embedded::zsh_completion;
}

}  // namespace edgewise::cli
