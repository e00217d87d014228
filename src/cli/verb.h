#pragma once

#include <functional>

#include "cli/arguments.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace edgewise::cli {

std::vector<std::string> target_names();

/// What the verbs of one command line share.
struct Grammar {
  CLI::App& app;
  Ceilings& ceilings;
  std::map<const CLI::Option*, std::vector<std::string>> choices = {};  ///< For completion.
};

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
    return option(name, value_name, help, [&target](const std::string& value) { target = value; });
  }

  template <class Target>
  void integer(const std::string& name, Target& target, int low, int high,
               const std::string& help) {
    option(name, "N", help, [=, &target](const std::string& value) {
      const std::optional<int64_t> number = parse_integer(value);
      require(number >= low && number <= high, name, " takes a whole number from ", low, " to ",
              high, ", not `", value, "`");
      target = static_cast<int>(*number);
    });
  }

  template <NamedEnum Enum>
  CLI::Option* choice(const std::string& name, const char* value_name, std::optional<Enum>& target,
                      const std::string& help) {
    const std::string choices = join(names(Enum{}));
    const auto read = [=, &target](const std::string& value) {
      std::string spelling = lowercase(value);
      std::replace(spelling.begin(), spelling.end(), '_', '-');
      target = enum_named<Enum>(spelling);
      require(target.has_value(), name, " takes one of ", choices, ", not `", value, "`");
    };
    return offer(option(name, value_name, cat(help, ": ", choices), read), names(Enum{}));
  }

  /// Has shells complete the option's value with these words.
  CLI::Option* offer(CLI::Option* option, const auto& words) {
    grammar_.choices[option] = {words.begin(), words.end()};
    return option;
  }

  CLI::Option* list(const std::string& name, const char* value_name,
                    std::vector<std::string>& target, const std::string& help);
  void fraction(const std::string& name, std::optional<float>& target, const std::string& help);
  void size(const std::string& name, std::optional<PictureSize>& target, const std::string& help);
  template <class Target, class Value>
  void flag(const std::string& name, Target& target, Value value, const std::string& help) {
    app_.add_flag_callback(
        name, [&target, value] { target = value; }, help);
  }

  // Flags that several verbs share.
  /// With `file_required` off, a config may name the model.
  void model(ModelOptions& options, bool file_required = true);
  void target(TargetFlags& flags);
  void targets(std::vector<Target>& targets);
  void placement(FitOptions& options);
  void configs(BuildOptions& options);
  void calibration(BuildOptions& options, const std::string& help);
  void quantization(QuantizeFlags& flags);
  void trust(Trust& target);
  void threads(int& target, const char* fallback = "all processors");
  void samples(std::vector<std::string>& target);
  void labelled_pictures(LabelPaths& paths, std::optional<int32_t>& offset);
  void stage(std::optional<Stage>& target);
  void decoding(DecodeOptions& options);

  /// Makes `command` the result if this verb is the one given.
  template <class Options>
  void gives(const Options& options, std::optional<Command>& command) {
    when_given([&] { command = options; });
  }

  /// Those that a report's commands repeat, once all are read.
  GivenFlags given_flags() const;

  /// `action` runs once all flags are read.
  void when_given(std::function<void()> action);

  CLI::Option* option(const std::string& name, const char* value_name, const std::string& help,
                      std::function<void(const std::string&)> read);

 private:
  void camera(CameraFlags& flags);

  Grammar& grammar_;
  CLI::App& app_;
};

}  // namespace edgewise::cli
