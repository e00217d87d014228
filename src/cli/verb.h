#pragma once

#include <functional>

#include "cli/arguments.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace edgewise::cli {

std::vector<std::string> target_names();

/// What a flag takes. That decides which further words are its values, and its keyword in Python.
enum class Takes {
  nothing,
  text,
  integer,
  number,
  choice,
  path,
  numbers,      ///< With commas.
  size,         ///< WxH.
  class_names,  ///< A path, or in Python a list.
  // These may be repeated.
  texts,
  paths,
  nodes,
  targets,
  pairs,    ///< NAME=VALUE.
  samples,  ///< [NAME=]PATH.
  dumps,    ///< Likewise, but only of arrays.
  anchors,
  strides,
  classes
};
constexpr auto names(Takes) {
  return std::array{"nothing", "text",        "integer", "number",  "choice", "path",    "numbers",
                    "size",    "class_names", "texts",   "paths",   "nodes",  "targets", "pairs",
                    "samples", "dumps",       "anchors", "strides", "classes"};
}

struct Declaration {
  Takes takes = Takes::nothing;
  std::vector<std::string> words = {};  ///< That shells offer. For a `choice`, they are all.
};

/// What the verbs of one command line share.
struct Grammar {
  CLI::App& app;
  const Invocation& invocation;
  Supervisor& supervisor;
  Reporter& reporter;
  std::map<const CLI::Option*, Declaration> declarations = {};
  Command command = {};  ///< Once a verb is read.

  /// The innermost verb among `words`, or else the program.
  const CLI::App& verb_in(std::span<const std::string> words) const;
  Declaration of(const CLI::Option* option) const {
    return declarations.contains(option) ? declarations.at(option) : Declaration();
  }
};

void declare_verbs(Grammar& grammar);

/// Declares one verb's flags. Each is read as text and converted here, which gives messages in
/// one voice and keeps CLI11's templates, slow to compile, down to two.
class Verb {
 public:
  /// `example` is what follows the verb's name.
  Verb(Grammar& grammar, const char* name, const char* summary, const char* example,
       CLI::App* parent = nullptr);

  /// One of the verbs that may follow this one.
  Verb sub_verb(const char* name, const char* summary, const char* example);

  template <class Target>
  CLI::Option* text(const std::string& name, const char* value_name, Target& target,
                    const std::string& help) {
    constexpr bool is_path =
        std::is_same_v<Target, Path> || std::is_same_v<Target, std::optional<Path>>;
    return option(name, is_path ? Takes::path : Takes::text, value_name, help,
                  [&target](const std::string& value) { target = value; });
  }

  template <class Target>
  void integer(const std::string& name, Target& target, int low, int high,
               const std::string& help) {
    option(name, Takes::integer, "N", help, [=, &target](const std::string& value) {
      const std::optional<int64_t> number = parse_integer(value);
      require(number >= low && number <= high, name, " takes a whole number from ", low, " to ",
              high, ", not `", value, "`");
      target = static_cast<int>(*number);
    });
  }

  template <NamedEnum Enum>
  CLI::Option* choice(const std::string& name, const char* value_name, std::optional<Enum>& target,
                      const std::string& help) {
    return choice(name, value_name, mapped(names(Enum{}), text_of<const char*>), help,
                  [&target](const std::string& word) { target = enum_named<Enum>(word); });
  }
  CLI::Option* choice(const std::string& name, const char* value_name,
                      const std::vector<std::string>& words, const std::string& help,
                      std::function<void(const std::string&)> read);

  /// Says better what the option takes, and has shells complete its value with these words.
  CLI::Option* declare(CLI::Option* option, Takes takes, const auto&... words) {
    Declaration& own = grammar_.declarations[option];
    own.takes = takes;
    (append(own.words, words), ...);
    return option;
  }

  CLI::Option* list(const std::string& name, Takes takes, const char* value_name,
                    std::vector<std::string>& target, const std::string& help);
  void number(const std::string& name, std::optional<float>& target, float low, float high,
              const std::string& help);
  void size(const std::string& name, std::optional<ImageSize>& target, const std::string& help);
  template <class Target, class Value>
  void flag(const std::string& name, Target& target, Value value, const std::string& help) {
    app_.add_flag_callback(
        name, [&target, value] { target = value; }, help);
  }

  const std::vector<std::string>& program() const { return grammar_.invocation.program; }

  // Flags that several verbs share.
  /// With `file_required` off, a config may name the model.
  void model(ModelOptions& options, bool file_required = true);
  void plugins(ModelOptions& options);
  void target(TargetFlags& flags);
  void targets(std::vector<Target>& targets);
  void placement(FitOptions& options);
  void configs(BuildOptions& options);
  void calibration(BuildOptions& options, const std::string& help);
  void quantization(QuantizeFlags& flags);
  void trust(Trust& target);
  void threads(int& target, const char* fallback = "all fast cores");
  void samples(std::vector<std::string>& target, const char* besides = "");
  void json_lines();
  void labelled_images(LabelPaths& paths, std::optional<int32_t>& offset);
  void stage(std::optional<Stage>& target);
  void device(std::optional<RunDevice>& target);
  void decoding(DecodeOptions& options, const DecodeOptions& usual = {});

  /// Has this verb call `verb`, and gives the options that it will get, for the flags to fill.
  template <class Result, class Options, class... Rest>
  Options& runs(Result (*verb)(const Options&, Rest...),
                const std::shared_ptr<Options>& options = std::make_shared<Options>()) {
    app_.callback([=, self = *this] {
      Grammar& grammar = self.grammar_;
      if constexpr (std::is_same_v<Options, RunOptions>) grammar.command.run = *options;
      if constexpr (std::is_same_v<Options, BuildOptions>) self.add_invocation(*options);
      grammar.command.perform = [=, &reporter = grammar.reporter](Printer& printer) {
        if constexpr (sizeof...(Rest) == 1) {
          printer.show(verb(*options, reporter));
        } else {
          const auto deliver = [&](const SampleResult& sample, const Description& model) {
            printer.add(sample, model);
          };
          printer.show(verb(*options, deliver, reporter));
        }
      };
    });
    return *options;
  }

  CLI::Option* option(const std::string& name, Takes takes, const char* value_name,
                      const std::string& help, std::function<void(const std::string&)> read);

 private:
  void camera(CameraFlags& flags);
  /// What a report's commands repeat, once all flags are read.
  void add_invocation(BuildOptions& options) const;

  Grammar& grammar_;
  CLI::App& app_;
};

}  // namespace edgewise::cli
