#include <algorithm>

#include "formats/extent.h"
#include "zoo/query/functions.h"
#include "zoo/query/values.h"

namespace edgewise::query {
namespace {

using List = Document::List;

Document item_at(const List& items, int64_t index) {
  if (index < 0) index += std::ssize(items);
  return index >= 0 && index < std::ssize(items) ? items[index] : Document();
}

Document sliced(const List& items, const Expression& expression) {
  const int64_t size = std::ssize(items);
  const int64_t step = std::clamp(expression.slice[2].value_or(1), -size - 1, size + 1);
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = size + low;
  const auto bound = [&](std::optional<int64_t> given, int64_t fallback) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : fallback;
  };
  const int64_t stop = bound(expression.slice[1], step > 0 ? high : low);
  List result;
  for (int64_t i = bound(expression.slice[0], step > 0 ? low : high);
       step > 0 ? i < stop : i > stop; i += step) {
    result.push_back(items[i]);
  }
  return Document(std::move(result));
}

Document flattened(const List& items) {
  List result;
  for (const Document& item : items) {
    if (item.is<List>()) {
      result.insert(result.end(), item.as<List>().begin(), item.as<List>().end());
    } else {
      result.push_back(item);
    }
  }
  return Document(std::move(result));
}

Document compared(Operation operation, const Document& a, const Document& b) {
  if (operation == Operation::equal) return Document(equal(a, b));
  if (operation == Operation::unequal) return Document(!equal(a, b));
  const std::partial_ordering order = compare(a, b);
  if (order == std::partial_ordering::unordered) return {};
  if (operation == Operation::less) return Document(std::is_lt(order));
  if (operation == Operation::less_or_equal) return Document(std::is_lteq(order));
  return Document(operation == Operation::greater ? std::is_gt(order) : std::is_gteq(order));
}

class Evaluator {
 public:
  /// Each `[@, @]` doubles a value, so a short query could fill any memory.
  explicit Evaluator(const Document& root) : budget_(2'000'000 + 200 * extent_of(root).size) {}

  Document value(const Expression& expression, const Document& current) {
    Document result = compute(expression, current);
    const Extent extent = extent_of(result);
    if (extent.size > budget_ || extent.depth > max_depth) {
      throw Fault(expression.offset, "the values that it builds grow too large");
    }
    budget_ -= extent.size;
    return result;
  }

 private:
  Document compute(const Expression& expression, const Document& current) {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.operation) {
      case Operation::current: return current;
      case Operation::literal: return expression.value;
      case Operation::field: {
        const Document* found = current.is<Document::Map>()
                                    ? current.find(expression.value.as<std::string>())
                                    : nullptr;
        return found == nullptr ? Document() : *found;
      }
      case Operation::values:
        return current.is<Document::Map>() ? Document(values_of(current.as<Document::Map>()))
                                           : Document();
      case Operation::index:
      case Operation::slice:
      case Operation::flatten:
      case Operation::filter:
        return current.is<List>() ? subscript(expression, current.as<List>()) : Document();
      case Operation::pipe: return value(operands[1], value(operands[0], current));
      case Operation::project: return project(operands[1], value(operands[0], current));
      case Operation::list:
      case Operation::map:
        return current.is<std::nullptr_t>() ? Document() : select(expression, current);
      case Operation::call: return call(expression, current);
      case Operation::negate: return Document(!is_true(value(operands[0], current)));
      case Operation::either:
      case Operation::both: {
        Document left = value(operands[0], current);
        if (is_true(left) == (expression.operation == Operation::either)) return left;
        return value(operands[1], current);
      }
      case Operation::reference: return {};  // The function that it is given to evaluates it.
      default: {
        const Document left = value(operands[0], current);
        return compared(expression.operation, left, value(operands[1], current));
      }
    }
  }

  Document subscript(const Expression& expression, const List& items) {
    if (expression.operation == Operation::index) {
      return item_at(items, expression.value.as<int64_t>());
    }
    if (expression.operation == Operation::slice) return sliced(items, expression);
    if (expression.operation == Operation::flatten) return flattened(items);
    List kept;
    for (const Document& item : items) {
      if (is_true(value(expression.operands[0], item))) kept.push_back(item);
    }
    return Document(std::move(kept));
  }

  Document project(const Expression& body, const Document& items) {
    if (!items.is<List>()) return {};
    List results;
    for (const Document& item : items.as<List>()) {
      Document result = value(body, item);
      if (!result.is<std::nullptr_t>()) results.push_back(std::move(result));
    }
    return Document(std::move(results));
  }

  List operand_values(const Expression& expression, const Document& current) {
    return mapped(expression.operands,
                  [&](const Expression& operand) { return value(operand, current); });
  }

  Document select(const Expression& expression, const Document& current) {
    List values = operand_values(expression, current);
    if (expression.operation == Operation::list) return Document(std::move(values));
    Document::Map map;
    for (size_t i = 0; i < values.size(); ++i) set(map, expression.keys[i], std::move(values[i]));
    return Document(std::move(map));
  }

  /// A function that takes `&body` takes an array too, and gets the body's value for each item.
  Document call(const Expression& expression, const Document& current) {
    List arguments = operand_values(expression, current);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Expression& operand = expression.operands[i];
      if (operand.operation != Operation::reference) continue;
      List results;
      if (const Document& items = arguments[1 - i]; items.is<List>()) {
        for (const Document& item : items.as<List>()) {
          results.push_back(value(operand.operands[0], item));
        }
      }
      arguments[i] = Document(std::move(results));
    }
    try {
      return call_function(*expression.function, arguments);
    } catch (const Invalid& cause) {
      throw Fault(expression.offset, cause.what());
    }
  }

  size_t budget_;
};

}  // namespace

Document evaluate(const Expression& expression, const Document& root) {
  return Evaluator(root).value(expression, root);
}

}  // namespace edgewise::query
