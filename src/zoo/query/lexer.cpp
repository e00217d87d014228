#include "zoo/query/lexer.h"

#include "formats/json.h"
#include "zoo/query/expression.h"

namespace edgewise::query {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/// The start of `text`, up to and with the quote that closes its first character.
std::string_view quoted_part(std::string_view text) {
  for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[0]) return text.substr(0, i + 1);
  }
  reject("this quote is never closed");
}

/// A backslash escapes the quote, and otherwise stays.
std::string unquoted(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool escape = quoted[i] == '\\' && i + 2 < quoted.size() && quoted[i + 1] == quoted[0];
    if (!escape) text += quoted[i];
  }
  return text;
}

/// JSON, or else bare words, as early JMESPath allowed and the zoo's own examples have them.
Document literal_value(const std::string& text) {
  try {
    return from_json(text);
  } catch (const Invalid& cause) {
    const std::string_view words = trim(text);
    require(words.find_first_of("[{\"") != 0, "this literal is not JSON: ", cause.what());
    return from_json(cat("\"", words, "\""));
  }
}

Token first_token(std::string_view text) {
  using Kind = Token::Kind;
  if (text[0] == '"' || text[0] == '\'' || text[0] == '`') {
    const std::string_view quoted = quoted_part(text);
    if (text[0] == '"') return {Kind::quoted_name, 0, quoted, from_json(quoted)};
    const std::string content = unquoted(quoted);
    return {Kind::literal, 0, quoted, text[0] == '`' ? literal_value(content) : Document(content)};
  }
  if (text[0] == '-' || digits.find(text[0]) != std::string_view::npos) {
    const std::string_view number = text.substr(0, text.find_first_not_of(digits, 1));
    require(number != "-", "a name with `-` in it needs double quotes");
    // Any index beyond 64 bits is as far outside a list as these.
    const int64_t outside = text[0] == '-' ? -INT64_MAX : INT64_MAX;
    return {Kind::number, 0, number, Document(parse_integer(number).value_or(outside))};
  }
  if (const auto name = text.substr(0, text.find_first_not_of(name_letters)); !name.empty()) {
    return {Kind::name, 0, name, Document(std::string(name))};
  }
  for (const std::string_view symbol :
       {"[]", "[?", "||", "&&", "==", "!=", "<=", ">=", "<", ">", "[", "]",
        "{",  "}",  "(",  ")",  ".",  "*",  ",",  ":",  "@", "&", "|", "!"}) {
    if (text.starts_with(symbol)) return {Kind::symbol, 0, symbol, {}};
  }
  reject(text[0] == '=' ? "equality is written `==`" : "this character has no meaning here");
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  std::vector<Token> tokens;
  for (size_t offset = text.find_first_not_of(blanks); offset < text.size();
       offset = text.find_first_not_of(blanks, offset + tokens.back().text.size())) {
    try {
      tokens.push_back(first_token(text.substr(offset)));
    } catch (const Invalid& cause) {
      throw Fault(offset, cause.what());
    }
    tokens.back().offset = offset;
  }
  tokens.push_back({Token::Kind::end, text.size(), {}, {}});
  return tokens;
}

}  // namespace edgewise::query
