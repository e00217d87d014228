#include <algorithm>

#include "zoo/query/functions.h"
#include "zoo/query/lexer.h"

namespace edgewise::query {
namespace {

using Kind = Token::Kind;

/// How tightly a symbol holds what is to its left, loosest first.
enum class Power {
  none,
  pipe,
  either,
  both,
  comparison,
  flatten,
  star,
  filter,
  dot,
  negate,
  bracket
};

struct Infix {
  std::string_view symbol;
  Power power;
  Operation operation;
};

constexpr std::array<Infix, 13> infixes{{
    {"|", Power::pipe, Operation::pipe},
    {"||", Power::either, Operation::either},
    {"&&", Power::both, Operation::both},
    {"==", Power::comparison, Operation::equal},
    {"!=", Power::comparison, Operation::unequal},
    {"<", Power::comparison, Operation::less},
    {"<=", Power::comparison, Operation::less_or_equal},
    {">", Power::comparison, Operation::greater},
    {">=", Power::comparison, Operation::greater_or_equal},
    {"[]", Power::flatten, Operation::flatten},
    {"[?", Power::filter, Operation::filter},
    {".", Power::dot, Operation::pipe},
    {"[", Power::bracket, Operation::index},
}};

void check_depth(int depth, size_t offset) {
  if (depth > max_depth) throw Fault(offset, cat("it is nested more than ", max_depth, " deep"));
}

void attach(Expression& parent, Expression operand) {
  parent.depth = std::max(parent.depth, operand.depth + 1);
  check_depth(parent.depth, parent.offset);
  parent.operands.push_back(std::move(operand));
}

template <class... Operands>
Expression make(Operation operation, const Token& token, Operands... operands) {
  Expression expression;
  expression.operation = operation;
  expression.offset = token.offset;
  expression.value = token.value;
  (attach(expression, std::move(operands)), ...);
  return expression;
}

/// Precedence climbing. A projection takes as its body all that binds tighter than it does.
class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Expression whole() {
    Expression result = expression(Power::none);
    if (peek().kind != Kind::end) expected("an operator or the end");
    return result;
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[next_++]; }
  bool at_name() const { return peek().kind == Kind::name || peek().kind == Kind::quoted_name; }

  bool accept(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) expected(cat("`", symbol, "`"));
  }

  [[noreturn]] void expected(std::string_view what) const {
    throw Fault(peek().offset, cat("expected ", what));
  }

  Expression expression(Power floor) {
    check_depth(++nesting_, peek().offset);
    Expression left = prefix();
    while (true) {
      const auto* found = std::ranges::find_if(
          infixes, [&](const Infix& infix) { return peek().is(infix.symbol); });
      if (found == infixes.end() || found->power <= floor) break;
      left = infix(*found, std::move(left));
    }
    --nesting_;
    return left;
  }

  Expression prefix() {
    const Token& token = peek();
    if (token.kind == Kind::literal) return make(Operation::literal, take());
    if (token.kind == Kind::name && peek(1).is("(")) return call();
    if (at_name()) return make(Operation::field, take());
    if (token.kind == Kind::number) expected("a value; a number goes in backticks");
    if (accept("@")) return make(Operation::current, token);
    if (accept("!")) return make(Operation::negate, token, expression(Power::negate));
    if (accept("*")) return project(token, make(Operation::values, token), Power::star);
    if (accept("(")) {
      Expression inner = expression(Power::none);
      expect(")");
      return inner;
    }
    if (token.is("{")) return map();
    if (token.is("[") && !at_subscript()) return list();
    if (token.is("[") || token.is("[]") || token.is("[?")) return subscript();
    expected("a name or a value");
  }

  Expression infix(const Infix& infix, Expression left) {
    const Token& token = peek();
    if (infix.symbol.starts_with('[')) {
      return make(Operation::pipe, token, std::move(left), subscript());
    }
    take();
    Expression right = token.is(".") ? after_dot(Power::dot) : expression(infix.power);
    return make(infix.operation, token, std::move(left), std::move(right));
  }

  Expression after_dot(Power floor) {
    if (peek().is("[")) return list();
    if (peek().is("{")) return map();
    if (floor == Power::dot && peek().is("*")) {
      // In the reference implementation, `a.*.b.c` projects only `b`.
      const Token& star = take();
      return project(star, make(Operation::values, star), Power::dot);
    }
    if (!at_name() && !peek().is("*")) expected("a name after the dot");
    return expression(floor);
  }

  Expression project(const Token& token, Expression items, Power floor) {
    Expression body = make(Operation::current, token);
    if (accept(".")) {
      check_depth(++nesting_, token.offset);
      body = after_dot(floor);
      --nesting_;
    } else if (peek().is("[") || peek().is("[?")) {
      body = expression(floor);
    }
    return make(Operation::project, token, std::move(items), std::move(body));
  }

  bool at_subscript() const {
    return peek(1).kind == Kind::number || peek(1).is(":") || (peek(1).is("*") && peek(2).is("]"));
  }

  /// `[]`, `[?test]`, `[*]`, an index or a slice.
  Expression subscript() {
    const Token& token = take();
    if (token.is("[]")) return project(token, make(Operation::flatten, token), Power::flatten);
    if (token.is("[?")) {
      Expression filter = make(Operation::filter, token, expression(Power::none));
      expect("]");
      return project(token, std::move(filter), Power::filter);
    }
    if (accept("*")) {
      expect("]");
      return project(token, make(Operation::current, token), Power::star);
    }
    if (peek().kind != Kind::number && !peek().is(":")) expected("an index, a slice, `*` or `?`");
    if (peek().kind == Kind::number && !peek(1).is(":")) {
      Expression index = make(Operation::index, take());
      expect("]");
      return index;
    }
    Expression slice = make(Operation::slice, token);
    for (size_t part = 0; part == 0 || (part < slice.slice.size() && accept(":")); ++part) {
      if (peek().kind == Kind::number) slice.slice[part] = take().value.as<int64_t>();
    }
    expect("]");
    if (slice.slice[2] == 0) throw Fault(token.offset, "a slice's step must not be 0");
    return project(token, std::move(slice), Power::star);
  }

  Expression list() {
    Expression list = make(Operation::list, take());
    do {
      attach(list, expression(Power::none));
    } while (accept(","));
    expect("]");
    return list;
  }

  Expression map() {
    Expression map = make(Operation::map, take());
    do {
      if (!at_name()) expected("a key");
      map.keys.push_back(take().value.as<std::string>());
      expect(":");
      attach(map, expression(Power::none));
    } while (accept(","));
    expect("}");
    return map;
  }

  Expression call() {
    const Token& name = take();
    Expression call = make(Operation::call, name);
    expect("(");
    while (!accept(")")) {
      if (!call.operands.empty() && !accept(",")) expected("`,` or `)`");
      const Token& token = peek();
      attach(call, accept("&") ? make(Operation::reference, token, expression(Power::none))
                               : expression(Power::none));
    }
    try {
      call.function = &find_function(name.text, call.operands);
    } catch (const Invalid& cause) {
      throw Fault(name.offset, cause.what());
    }
    return call;
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  int nesting_ = 0;
};

}  // namespace

Expression parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace edgewise::query
