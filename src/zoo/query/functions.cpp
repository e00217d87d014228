#include "zoo/query/functions.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/nearest.h"
#include "formats/json.h"
#include "zoo/query/values.h"

namespace edgewise::query {

struct Function {
  std::string_view name;
  /// Spaces part the parameters and `|` the types of one. `number[]` is an array of numbers, `&`
  /// marks what an expression gives for each item, and `...` repeats the parameter before it.
  std::string_view signature;
  Document (*body)(const Document::List& arguments);
};

namespace {

using List = Document::List;
using Map = Document::Map;

const std::string& text(const Document& value) { return value.as<std::string>(); }

Document whole_number(double value) {
  return std::abs(value) < 0x1p63 ? Document(static_cast<int64_t>(value)) : Document(value);
}

Document absolute(const List& in) {
  const bool exact = in[0].is<int64_t>() && in[0].as<int64_t>() != INT64_MIN;
  return exact ? Document(std::abs(in[0].as<int64_t>())) : Document(std::abs(in[0].number()));
}

Document round_up(const List& in) {
  return in[0].is<int64_t>() ? in[0] : whole_number(std::ceil(in[0].number()));
}
Document round_down(const List& in) {
  return in[0].is<int64_t>() ? in[0] : whole_number(std::floor(in[0].number()));
}

Document sum(const List& in) {
  Document total(int64_t{0});
  for (const Document& item : in[0].as<List>()) {
    int64_t exact = 0;
    const bool whole = total.is<int64_t>() && item.is<int64_t>() &&
                       !__builtin_add_overflow(total.as<int64_t>(), item.as<int64_t>(), &exact);
    total = whole ? Document(exact) : Document(total.number() + item.number());
  }
  return total;
}

Document average(const List& in) {
  const size_t count = in[0].as<List>().size();
  return count == 0 ? Document() : Document(sum(in).number() / static_cast<double>(count));
}

Document contains(const List& in) {
  if (in[0].is<std::string>()) {
    return Document(in[1].is<std::string>() && text(in[0]).find(text(in[1])) != std::string::npos);
  }
  const auto& items = in[0].as<List>();
  return Document(
      std::ranges::any_of(items, [&](const Document& item) { return equal(item, in[1]); }));
}

Document joined(const List& in) {
  constexpr size_t most_bytes = size_t{1} << 28;
  const auto& items = in[1].as<List>();
  require(text(in[0]).size() * items.size() <= most_bytes, "the joined text grows too large");
  std::vector<std::string_view> parts;
  parts.reserve(items.size());
  for (const Document& item : items) parts.emplace_back(text(item));
  return Document(join(parts, text(in[0])));
}

Document keys(const List& in) {
  List names;
  names.reserve(in[0].as<Map>().size());
  for (const auto& entry : in[0].as<Map>()) names.emplace_back(entry.first);
  return Document(std::move(names));
}

Document length(const List& in) {
  if (in[0].is<std::string>()) return Document(int64_t{std::ssize(characters(text(in[0])))});
  return Document(
      int64_t{in[0].is<List>() ? std::ssize(in[0].as<List>()) : std::ssize(in[0].as<Map>())});
}

Document merge(const List& in) {
  Map merged;
  for (const Document& map : in) {
    for (const auto& [key, value] : map.as<Map>()) set(merged, key, value);
  }
  return Document(std::move(merged));
}

Document not_null(const List& in) {
  const auto found =
      std::ranges::find_if(in, [](const Document& value) { return !value.is<std::nullptr_t>(); });
  return found == in.end() ? Document() : *found;
}

Document reversed(const List& in) {
  if (in[0].is<List>()) return Document(List(in[0].as<List>().rbegin(), in[0].as<List>().rend()));
  std::vector<std::string_view> letters = characters(text(in[0]));
  std::reverse(letters.begin(), letters.end());
  return Document(join(letters, ""));
}

// The next three order the first argument by the last, which may be the same one.

bool precedes(const Document& a, const Document& b) { return std::is_lt(compare(a, b)); }

Document least(const List& in) {
  const auto& ranks = in.back().as<List>();
  if (ranks.empty()) return {};
  return in[0].as<List>()[std::min_element(ranks.begin(), ranks.end(), precedes) - ranks.begin()];
}

Document greatest(const List& in) {
  const auto& ranks = in.back().as<List>();
  if (ranks.empty()) return {};
  return in[0].as<List>()[std::max_element(ranks.begin(), ranks.end(), precedes) - ranks.begin()];
}

Document sorted(const List& in) {
  const auto& ranks = in.back().as<List>();
  std::vector<size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return precedes(ranks[a], ranks[b]); });
  return Document(mapped(order, [&](size_t index) { return in[0].as<List>()[index]; }));
}

Document to_number(const List& in) {
  if (type_of(in[0]) == Type::number) return in[0];
  if (!in[0].is<std::string>()) return {};
  const std::string_view digits = trim(text(in[0]));
  if (const std::optional<int64_t> whole = parse_integer(digits)) return Document(*whole);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const bool valid =
      error == std::errc{} && end == digits.data() + digits.size() && std::isfinite(value);
  return valid ? Document(value) : Document();
}

constexpr std::array<Function, 26> functions{{
    {"abs", "number", absolute},
    {"avg", "number[]", average},
    {"ceil", "number", round_up},
    {"contains", "array|string any", contains},
    {"ends_with", "string string",
     [](const List& in) { return Document(text(in[0]).ends_with(text(in[1]))); }},
    {"floor", "number", round_down},
    {"join", "string string[]", joined},
    {"keys", "object", keys},
    {"length", "string|array|object", length},
    {"map", "&array array", [](const List& in) { return in[0]; }},
    {"max", "number[]|string[]", greatest},
    {"max_by", "array &number[]|string[]", greatest},
    {"merge", "object ...", merge},
    {"min", "number[]|string[]", least},
    {"min_by", "array &number[]|string[]", least},
    {"not_null", "any ...", not_null},
    {"reverse", "string|array", reversed},
    {"sort", "number[]|string[]", sorted},
    {"sort_by", "array &number[]|string[]", sorted},
    {"starts_with", "string string",
     [](const List& in) { return Document(text(in[0]).starts_with(text(in[1]))); }},
    {"sum", "number[]", sum},
    {"to_array", "any", [](const List& in) { return in[0].is<List>() ? in[0] : Document(in); }},
    {"to_number", "any", to_number},
    {"to_string", "any",
     [](const List& in) { return in[0].is<std::string>() ? in[0] : Document(to_json(in[0])); }},
    {"type", "any", [](const List& in) { return Document(cat(type_of(in[0]))); }},
    {"values", "object", [](const List& in) { return Document(values_of(in[0].as<Map>())); }},
}};

std::string_view parameter(const Function& function, size_t index) {
  const std::vector<std::string_view> all = split(function.signature, ' ');
  return all.back() == "..." ? all[0] : all[index];
}

bool has_type(const Document& value, std::string_view type) {
  if (!type.ends_with("[]")) return type == "any" || type == name_of(type_of(value));
  type.remove_suffix(2);
  return value.is<List>() &&
         std::all_of(value.as<List>().begin(), value.as<List>().end(),
                     [&](const Document& item) { return has_type(item, type); });
}

/// `string`, or `(null|number)[]`.
std::string type_text(const Document& value) {
  if (!value.is<List>() || value.as<List>().empty()) return cat(type_of(value));
  std::vector<Type> types;
  for (const Document& item : value.as<List>()) {
    if (!edgewise::contains(types, type_of(item))) types.push_back(type_of(item));
  }
  return types.size() == 1 ? cat(types[0], "[]") : cat("(", join(types, "|"), ")[]");
}

}  // namespace

const Function& find_function(std::string_view name, std::span<const Expression> operands) {
  const auto* found = std::ranges::find_if(
      functions, [&](const Function& function) { return function.name == name; });
  if (found == functions.end()) {
    std::vector<std::string> known;
    known.reserve(functions.size());
    for (const Function& function : functions) known.emplace_back(function.name);
    reject("there is no function `", name, "`; nearest: ", join(nearest_names(name, known, 3)));
  }
  if (found->signature.ends_with("...")) {
    require(!operands.empty(), "`", name, "` takes at least 1 argument");
  } else {
    const size_t count = split(found->signature, ' ').size();
    require(operands.size() == count, "`", name, "` takes ", counted(count, "argument"), ", not ",
            operands.size());
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool wanted = parameter(*found, i).starts_with('&');
    require(wanted == (operands[i].operation == Operation::reference), "argument ", i + 1, " of `",
            name, wanted ? "` needs" : "` cannot have", " a `&` before it");
  }
  return *found;
}

Document call_function(const Function& function, const List& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string_view wanted = parameter(function, i);
    if (wanted.starts_with('&')) wanted.remove_prefix(1);
    const std::vector<std::string_view> types = split(wanted, '|');
    if (std::ranges::none_of(types,
                             [&](std::string_view type) { return has_type(arguments[i], type); })) {
      reject("argument ", i + 1, " of `", function.name, "` must give ", join(types, " or "),
             ", not ", type_text(arguments[i]));
    }
  }
  return function.body(arguments);
}

}  // namespace edgewise::query
