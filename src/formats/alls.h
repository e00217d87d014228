#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The grammar of Hailo's model scripts, which looks like Python and is not:
//
//   statement := [ name { "," name } "=" ] command "(" [ argument { "," argument } ] ")"
//   argument  := [ key "=" ] value
//   value     := word | quoted text | "[" { value [ "," ] } "]" | "{" glob "}"

namespace edgewise::alls {

struct Value {
  enum class Kind { word, quoted, glob, list };

  Kind kind = Kind::word;
  std::string text;  ///< Without its quotes or braces. A number is a word.
  std::vector<Value> items = {};
};

struct Argument {
  std::string key;  ///< Empty if it goes by position.
  Value value;
};

struct Statement {
  size_t line = 0;
  std::vector<std::string> targets;  ///< The names of the layers that it makes.
  std::string command;
  std::vector<Argument> arguments;

  /// Null if no argument has that key.
  const Value* find(std::string_view key) const;
  /// The first argument if it has no key, which for many commands says what they do.
  std::string_view subject() const;
};

/// Throws Invalid, with the line.
std::vector<Statement> parse(std::string_view script);

/// Spelled as Hailo's model zoo does, on one line.
std::string to_text(const Value& value);
std::string to_text(const Argument& argument);
std::string to_text(const Statement& statement);

/// `conv1` for `network/conv1`.
std::string_view without_scope(std::string_view layer);

}  // namespace edgewise::alls
