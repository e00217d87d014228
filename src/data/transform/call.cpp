#include "data/transform/call.h"

#include <cmath>

#include "formats/json.h"
#include "formats/yaml.h"

namespace edgewise::transform {
namespace {

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Python's arguments differ from a YAML list only in punctuation.
Document::List read_arguments(std::string_view python) {
  std::string text = "[";
  for (size_t at = 0; at < python.size(); ++at) {
    for (const std::string_view wrapper : {"np.array", "numpy.array"}) {
      if (python.substr(at).starts_with(cat(wrapper, "("))) at += wrapper.size();
    }
    if (python.substr(at).starts_with("dtype=")) at = python.find(')', at);
    if (at >= python.size()) break;
    const char c = python[at];
    if (c == '=') {
      text += ": ";
    } else if (c == '(' || c == ')') {
      text += c == '(' ? '[' : ']';
    } else {
      text += c == '\n' ? ' ' : c;
    }
  }
  try {
    return from_yaml(text + "]").as<Document::List>();
  } catch (const Invalid&) {
    reject("the arguments `", python, "` are not numbers, words and lists");
  }
}

size_t closing_bracket(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return at;
  }
  reject("`", text, "` lacks a closing bracket");
}

/// `1/255` is one too.
double number_in(const Document& value, std::string_view key) {
  double number = value.is<int64_t>() || value.is<double>() ? value.number() : NAN;
  if (value.is<std::string>()) {
    const std::vector<std::string_view> parts = split(value.as<std::string>(), '/');
    number = parse_float(parts[0]).value_or(NAN);
    for (size_t i = 1; i < parts.size(); ++i) number /= parse_float(parts[i]).value_or(NAN);
  }
  require(std::isfinite(number), "`", key, "` takes a number, not ", to_json(value));
  return number;
}

int64_t whole(double number, std::string_view key, int64_t low, int64_t high) {
  require(std::trunc(number) == number && number >= static_cast<double>(low) &&
              number <= static_cast<double>(high),
          "`", key, "` takes a whole number from ", low, " to ", high, ", not ", number);
  return static_cast<int64_t>(number);
}

void flatten(const Document& value, std::string_view key, std::vector<double>& numbers) {
  if (!value.is<Document::List>()) return numbers.push_back(number_in(value, key));
  for (const Document& item : value.as<Document::List>()) flatten(item, key, numbers);
}

}  // namespace

std::vector<Call> Call::parse(std::string_view text) {
  std::vector<Call> calls;
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n,;[]"), text.size()));
    if (text.empty()) return calls;
    Call& call = calls.emplace_back();
    call.name_ = {text.begin(), std::find_if_not(text.begin(), text.end(), is_letter)};
    require(!call.name_.empty(), "`", text.substr(0, 40), "` does not start with a name");
    text = trim(text.substr(call.name_.size()));
    if (!text.starts_with('(')) continue;
    const size_t end = closing_bracket(text);
    for (const Document& argument : read_arguments(text.substr(1, end - 1))) call.add(argument);
    text.remove_prefix(end + 1);
  }
}

std::vector<Call> Call::from_list(const Document& list) {
  if (list.is<std::string>()) return parse(list.as<std::string>());
  require(list.is<Document::List>(), "it holds no list of transformers");
  std::vector<Call> calls;
  for (const Document& item : list.as<Document::List>()) {
    if (item.is<std::string>()) {
      for (Call& call : parse(item.as<std::string>())) calls.push_back(std::move(call));
      continue;
    }
    require(item.is<Document::Map>() && item.as<Document::Map>().size() == 1, "the item ",
            to_json(item), " is not `Name(arguments)` or `Name: {arguments}`");
    const auto& [name, arguments] = item.as<Document::Map>().front();
    calls.emplace_back().name_ = name;
    if (!arguments.is<std::nullptr_t>()) calls.back().add(arguments);
  }
  return calls;
}

void Call::add(const Document& argument) {
  if (!argument.is<Document::Map>()) return unnamed_.push_back(argument);
  for (const auto& entry : argument.as<Document::Map>()) named_.push_back(entry);
}

const Document* Call::take(std::string_view key) {
  asked_.emplace_back(key);
  const Document* found = unnamed_taken_ < unnamed_.size() ? &unnamed_[unnamed_taken_++] : nullptr;
  for (const auto& [name, value] : named_) {
    if (name != key) continue;
    require(found == nullptr, "`", key, "` is given twice");
    found = &value;
  }
  return found;
}

const Document& Call::need(std::string_view key) {
  const Document* value = take(key);
  require(value != nullptr, "`", key, "` is missing");
  return *value;
}

double Call::number(std::string_view key, std::optional<double> usual) {
  if (!usual) return number_in(need(key), key);
  const Document* value = take(key);
  return value != nullptr ? number_in(*value, key) : *usual;
}

int64_t Call::integer(std::string_view key, std::optional<int64_t> usual, int64_t low,
                      int64_t high) {
  return whole(number(key, usual), key, low, high);
}

std::vector<double> Call::numbers(std::string_view key) {
  std::vector<double> numbers;
  flatten(need(key), key, numbers);
  require(!numbers.empty(), "`", key, "` is empty");
  return numbers;
}

std::vector<int64_t> Call::sides(std::string_view key) {
  const std::vector<double> given = numbers(key);
  require(given.size() <= 2, "`", key, "` takes (height, width), not ", given);
  return mapped(given, [&](double side) { return whole(side, key, 1, UINT16_MAX); });
}

ImageSize Call::size(std::string_view key) {
  const std::vector<int64_t> given = sides(key);
  return {given.back(), given.front()};
}

bool Call::flag(std::string_view key, bool usual) {
  const Document* value = take(key);
  require(value == nullptr || value->is<bool>(), "`", key, "` takes True or False");
  return value != nullptr ? value->as<bool>() : usual;
}

size_t Call::choice(std::string_view key, std::initializer_list<std::string_view> words,
                    size_t usual) {
  const Document* value = take(key);
  if (value == nullptr) return usual;
  const std::string text = value->is<std::string>() ? value->as<std::string>() : to_json(*value);
  const std::string word = lowercase(split(text, '.').back());
  for (size_t index = 0; index < words.size(); ++index) {
    for (const std::string_view spelling : split(words.begin()[index], '|')) {
      if (word == lowercase(spelling)) return index;
    }
  }
  reject("`", key, "` takes \"", join(words, "\", \""), "\", not `", text, "`");
}

void Call::finish() const {
  const std::string own = asked_.empty() ? "it has no parameters" : "it has " + join(asked_);
  require(unnamed_taken_ == unnamed_.size(), "there are too many arguments: ", own);
  for (const auto& [name, value] : named_) {
    require(contains(asked_, name), "`", name, "` is unknown: ", own);
  }
}

}  // namespace edgewise::transform
