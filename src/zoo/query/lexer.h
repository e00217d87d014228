#pragma once

#include "base/document.h"

namespace edgewise::query {

struct Token {
  enum class Kind { symbol, name, quoted_name, number, literal, end };

  Kind kind = Kind::end;
  size_t offset = 0;
  std::string_view text;
  Document value;  ///< Of a name, number or literal.

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
};

/// The last token is the end. Throws a Fault.
std::vector<Token> tokenize(std::string_view text);

}  // namespace edgewise::query
