#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/version.h"
#include "cli/completion.h"

namespace edgewise::cli {
namespace {

bool is_target(std::string_view word) try {
  target_named(word);
  return true;
} catch (const Invalid&) {
  return false;
}

/// Whether `word`, which follows a value of that flag, is another.
bool continues_list(const Declaration& flag, std::string_view word) {
  switch (flag.takes) {
    case Takes::pairs:
    case Takes::samples: return contains(word, '=') && !is_file(word);
    case Takes::dumps: {
      const std::string ending = lowercase(Path(word).extension().string());
      return ending == ".npy" || ending == ".npz" || ending == ".bin" || ending == ".raw";
    }
    case Takes::anchors:
    case Takes::strides:
      return word.find_first_not_of("0123456789.,;x[]() ") == std::string_view::npos;
    case Takes::texts: return contains(flag.words, word);
    case Takes::targets: return is_target(word);
    case Takes::nodes: return !is_file(word) && !(contains(word, '/') && is_folder(word));
    default: return false;
  }
}

/// CLI11's lists swallow every word that follows, the model's name too. So lists are declared to
/// take one word, and here the flag is repeated for each further one.
/// CLI11 takes the words last first.
std::vector<std::string> reversed_words(const Grammar& grammar,
                                        std::span<const std::string> arguments) {
  const CLI::App& verb = grammar.verb_in(arguments);
  std::vector<std::string> words;
  std::string list;
  bool verbatim = false;
  for (const std::string_view word : arguments) {
    if (words.empty() && word == "--json") continue;  // Before the verb; `main` has seen it.
    verbatim = verbatim || word == "--";
    if (verbatim) {
      list.clear();
    } else if (word.starts_with('-')) {
      list = word.substr(0, word.find('='));
    } else if (!list.empty() && words.back() != list) {
      continues_list(grammar.of(verb.get_option_no_throw(list)), word) ? words.push_back(list)
                                                                       : list.clear();
    }
    words.emplace_back(word);
  }
  return {words.rbegin(), words.rend()};
}

/// Later releases of CLI11 would wrap the examples, and drop their indentation.
void keep_footers(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); }) {
    formatter.enable_footer_formatting(false);
  }
}

/// Reads the words. Gives the cause if that fails.
std::optional<std::string> parse(Grammar& grammar, std::span<const std::string> arguments) try {
  grammar.app.parse(reversed_words(grammar, arguments));
  if (grammar.command.perform || grammar.app.got_subcommand("completion")) return std::nullopt;
  return "no command is given";
} catch (const CLI::Success& request) {
  grammar.app.exit(request);
  return std::nullopt;
} catch (const CLI::ExtrasError&) {
  const std::string word = grammar.app.remaining(true).front();
  const bool wants_verb = !grammar.verb_in(arguments).get_subcommands(nullptr).empty();
  return cat(
      "`", word,
      wants_verb && !word.starts_with('-') ? "` is not a command" : "` is not expected here");
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace

Command parse_arguments(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter) {
  CLI::App app("Edgewise gets a trained ONNX or TFLite model onto an edge device.", "edgewise");
  app.set_version_flag("--version", std::string(program_version()));
  keep_footers(*app.get_formatter());
  app.footer(
      "Example:\n  edgewise convert yolov8n.onnx --calib images/ -o out\n  edgewise run "
      "out/model.ewm street.jpg -o result");
  Grammar grammar{app, invocation, supervisor, reporter};
  declare_verbs(grammar);
  std::optional<Shell> shell;
  Verb(grammar, "completion", "Print a shell completion script", "bash >> ~/.bashrc")
      .choice("shell", "SHELL", shell, "The shell")
      ->required();
  app.require_subcommand(0, 1);

  if (answer_hidden_verb(grammar, invocation.words)) return {};
  if (const std::optional<std::string> cause = parse(grammar, invocation.words)) {
    std::string words = "edgewise ";
    for (const CLI::App* given = &app; !given->get_subcommands().empty();) {
      given = given->get_subcommands().front();
      words += given->get_name() + " ";
    }
    throw Error("usage"_code, *cause, cat("see `", words, "--help`"));
  }
  if (shell) std::cout << completion_script(*shell);
  return std::move(grammar.command);
}

}  // namespace edgewise::cli
