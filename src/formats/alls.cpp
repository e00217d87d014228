#include "formats/alls.h"

#include <algorithm>
#include <cctype>

#include "formats/text_file.h"

namespace edgewise::alls {
namespace {

constexpr int max_depth = 16;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";  // Where two files were joined.
constexpr std::string_view no_break_space = "\xc2\xa0";  // Comes with text copied from a web page.

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_/.+-*").find(c) != std::string_view::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view script) : rest_(script) {}

  std::vector<Statement> statements() {
    std::vector<Statement> all;
    for (skip_blanks(); !rest_.empty(); skip_blanks()) {
      if (!take(';')) all.push_back(statement());
    }
    return all;
  }

 private:
  Statement statement() {
    Statement result;
    result.line = first_line_ = line_;
    std::vector<std::string> names{rest_[0] == '{' ? to_text(value(0)) : word("a command")};
    while (take(',')) names.push_back(word("a layer's name"));
    if (take('=')) {
      result.targets = std::move(names);
      result.command = word("a command");
    } else {
      require(names.size() == 1, "line ", first_line_, ": `=` must follow `", names.back(), "`");
      result.command = names[0];
    }
    require(take('('), "line ", first_line_, ": `(` must follow the command `", result.command,
            "`");
    while (!take(')')) {
      result.arguments.push_back(argument());
      if (!take(',') && !rest_.starts_with(')')) fail("`,` or `)`");
    }
    return result;
  }

  Argument argument() {
    Value first = value(0);
    if (first.kind != Value::Kind::word || !take('=')) return {{}, std::move(first)};
    return {std::move(first.text), value(0)};
  }

  Value value(int depth) {
    require(depth < max_depth, "line ", line_, ": lists are nested too deeply");
    if (take('"')) return {Value::Kind::quoted, until('"')};
    if (take('\'')) return {Value::Kind::quoted, until('\'')};
    if (take('{')) return {Value::Kind::glob, std::string(trim(until('}')))};
    if (take('[')) return list(']', depth);
    if (take('(')) return list(')', depth);
    return {Value::Kind::word, word("a value")};
  }

  Value list(char close, int depth) {
    Value result{Value::Kind::list, {}};
    while (!take(close)) {
      if (rest_.starts_with(')')) fail("`]`");
      result.items.push_back(value(depth + 1));
      take(',');
    }
    return result;
  }

  std::string word(std::string_view expected) {
    skip_blanks();
    const auto length = static_cast<size_t>(
        std::find_if_not(rest_.begin(), rest_.end(), is_word_character) - rest_.begin());
    if (length == 0) fail(expected);
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return text;
  }

  std::string until(char close) {
    const size_t end = rest_.find_first_of(std::string{close, '\n'});
    require(end != std::string_view::npos && rest_[end] == close, "line ", line_, ": the closing ",
            std::string(1, close), " is missing");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_blanks() {
    while (!rest_.empty()) {
      size_t length = 1;
      if (rest_[0] == '#') {
        length = std::min(rest_.find('\n'), rest_.size());
      } else if (rest_.starts_with(byte_order_mark)) {
        length = byte_order_mark.size();
      } else if (rest_.starts_with(no_break_space)) {
        length = no_break_space.size();
      } else if (rest_[0] == '\n') {
        ++line_;
      } else if (std::isspace(static_cast<unsigned char>(rest_[0])) == 0) {
        return;
      }
      rest_.remove_prefix(length);
    }
  }

  /// Names the statement's first line, since that is where a bracket was left open.
  [[noreturn]] void fail(std::string_view expected) const {
    require(!rest_.empty(), "line ", first_line_, ": the file ends where ", expected,
            " should follow");
    constexpr size_t shown = 30;
    const std::string_view found = rest_.substr(0, std::min(rest_.find('\n'), shown));
    reject("line ", first_line_, ": expected ", expected, ", found `", found, "`",
           line_ == first_line_ ? "" : cat(" on line ", line_));
  }

  std::string_view rest_;
  size_t line_ = 1;
  size_t first_line_ = 1;
};

template <class T>
std::string listed(const std::vector<T>& items) {
  return join(mapped(items, [](const T& item) { return to_text(item); }));
}

}  // namespace

const Value* Statement::find(std::string_view key) const {
  const auto found = std::find_if(arguments.rbegin(), arguments.rend(),
                                  [&](const Argument& argument) { return argument.key == key; });
  return found == arguments.rend() ? nullptr : &found->value;
}

std::string_view Statement::subject() const {
  if (arguments.empty() || !arguments[0].key.empty()) return {};
  return arguments[0].value.text;
}

std::vector<Statement> parse(std::string_view script) {
  return Parser(plain_text(std::string(script))).statements();
}

std::string to_text(const Value& value) {
  if (value.kind == Value::Kind::word) return value.text;
  if (value.kind == Value::Kind::glob) return cat("{", value.text, "}");
  if (value.kind == Value::Kind::list) return cat("[", listed(value.items), "]");
  const std::string_view quote = value.text.find('"') == std::string::npos ? "\"" : "'";
  return cat(quote, value.text, quote);
}

std::string to_text(const Argument& argument) {
  return cat(argument.key, argument.key.empty() ? "" : "=", to_text(argument.value));
}

std::string to_text(const Statement& statement) {
  return cat(join(statement.targets), statement.targets.empty() ? "" : " = ", statement.command,
             "(", listed(statement.arguments), ")");
}

std::string_view without_scope(std::string_view layer) {
  return layer.substr(layer.rfind('/') + 1);
}

}  // namespace edgewise::alls
