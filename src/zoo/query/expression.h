#pragma once

#include <array>
#include <optional>

#include "base/document.h"

namespace edgewise::query {

/// Of expressions and of the values that they build. It bounds all recursion here.
inline constexpr int max_depth = 256;

/// A fault at a byte of the query's text.
class Fault : public Invalid {
 public:
  Fault(size_t offset, std::string cause) : Invalid(std::move(cause)), offset_(offset) {}
  size_t offset() const { return offset_; }

 private:
  size_t offset_;
};

enum class Operation {
  // With no operands, these work on the current value.
  current,
  literal,
  field,
  index,
  slice,
  flatten,
  values,
  // The second operand works on the first one's result, or on each of its items.
  pipe,
  project,
  // All operands work on the current value; that of `filter` on each of its items.
  filter,
  list,
  map,
  call,
  reference,
  negate,
  either,
  both,
  equal,
  unequal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
};

struct Function;

struct Expression {
  Operation operation = Operation::current;
  size_t offset = 0;
  int depth = 0;
  std::vector<Expression> operands;
  Document value;                               ///< A literal, a field's name or an index.
  std::vector<std::string> keys;                ///< Of a map, one for each operand.
  std::array<std::optional<int64_t>, 3> slice;  ///< Start, stop and step.
  const Function* function = nullptr;
};

/// Throws a Fault, also for an unknown function or a wrong number of arguments.
Expression parse(std::string_view text);

/// Throws a Fault if a function is given the wrong type, or if the values grow without measure.
Document evaluate(const Expression& expression, const Document& root);

}  // namespace edgewise::query
