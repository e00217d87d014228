#include "formats/yaml_scalar.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "formats/json.h"

namespace edgewise {
namespace {

constexpr std::string_view digits = "0123456789_";
constexpr size_t none = std::string_view::npos;

bool made_of(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == none;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text[0] != '_' && made_of(text, digits);
}

bool is_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return contains(words, text);
}

template <class Number, class... Base>
Number convert(std::string_view text, Base... base) {
  std::string bare(text);
  std::erase(bare, '_');
  Number value{};
  const auto result = std::from_chars(bare.data(), bare.data() + bare.size(), value, base...);
  require(result.ec == std::errc{}, "the number `", text,
          "` is out of range; quote it if it is text");
  return value;
}

/// `1:30` is 90.
std::optional<int64_t> base_sixty(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (!is_digits(parts[0])) return std::nullopt;
  for (size_t i = 1; i < parts.size(); ++i) {
    const std::string_view part = parts[i];
    if (!is_digits(part) || part.ends_with('_') || part.size() > 2) return std::nullopt;
    if (convert<int>(part) >= 60) return std::nullopt;
  }
  int64_t value = 0;
  for (const std::string_view part : parts) {
    require(value < INT64_MAX / 60, "the number `", text, "` is out of range");
    value = value * 60 + convert<int64_t>(part);
  }
  return value;
}

std::optional<int64_t> unsigned_integer(std::string_view text) {
  if (text.size() > 2 && text.starts_with("0x") &&
      made_of(text.substr(2), "0123456789abcdefABCDEF_")) {
    return convert<int64_t>(text.substr(2), 16);
  }
  if (text.size() > 2 && text.starts_with("0b") && made_of(text.substr(2), "01_")) {
    return convert<int64_t>(text.substr(2), 2);
  }
  if (!text.starts_with('0')) return base_sixty(text);
  return made_of(text, "01234567_") ? std::optional(convert<int64_t>(text, 8)) : std::nullopt;
}

std::optional<double> unsigned_real(std::string_view text, bool had_sign) {
  if (is_any(text, {".inf", ".Inf", ".INF"})) return HUGE_VAL;
  if (is_any(text, {".nan", ".NaN", ".NAN"}) && !had_sign) return std::nan("");
  const size_t e = text.find_first_of("eE");
  const size_t point = text.substr(0, e).find('.');
  const std::string_view whole = text.substr(0, std::min(point, e));
  const std::string_view fraction = point == none ? "" : text.substr(0, e).substr(point + 1);
  if ((point == none && e == none) || !made_of(fraction, digits)) return std::nullopt;
  if (e == none && whole.find(':') != none) {
    const std::optional<int64_t> units = base_sixty(whole);
    if (!units) return std::nullopt;
    return static_cast<double>(*units) + convert<double>(cat("0.", fraction));
  }
  if (whole.empty() ? had_sign || !is_digits(fraction) : !is_digits(whole)) return std::nullopt;
  if (e != none) {
    std::string_view exponent = text.substr(e + 1);
    const bool is_signed = exponent.starts_with('+') || exponent.starts_with('-');
    exponent.remove_prefix(is_signed ? 1 : 0);
    if (exponent.empty() || !made_of(exponent, "0123456789")) return std::nullopt;
    // Only OmegaConf's own rule allows these two, and it is stricter about the digits.
    const bool beyond_yaml = point == none || !is_signed;
    if (beyond_yaml && (whole.empty() || whole.ends_with('_') || whole.find("__") != none)) {
      return std::nullopt;
    }
  }
  return convert<double>(text);
}

/// Quotes whatever some reader might take for another type, so anything not led by a letter.
bool needs_quotes(std::string_view text) {
  const std::string lower = lowercase(text);
  constexpr std::string_view starts = "abcdefghijklmnopqrstuvwxyz/_";
  return text.empty() || starts.find(lower[0]) == none || text.ends_with(' ') ||
         text.ends_with(':') || text.find(": ") != none ||
         !made_of(lower, cat(starts, digits, " .:-+()")) ||
         is_any(lower, {"null", "true", "false", "yes", "no", "on", "off", "y", "n"});
}

/// JSON's spelling, and escapes for what YAML forbids or takes for a line break.
std::string quoted(const Document& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> special{
      {{"\x7f", "\\x7f"},
       {"\u2028", "\\L"},
       {"\u2029", "\\P"},
       {"\ufffe", "\\ufffe"},
       {"\uffff", "\\uffff"}}};
  constexpr std::string_view hex = "0123456789abcdef";
  const std::string json = to_json(text);
  std::string result;
  for (std::string_view rest = json; !rest.empty();) {
    const auto* found = std::ranges::find_if(
        special, [&](const auto& entry) { return rest.starts_with(entry.first); });
    if (found != special.end()) {
      result += found->second;
      rest.remove_prefix(found->first.size());
    } else if (rest[0] == '\xc2' && (rest[1] & 0xe0) == 0x80) {  // U+0080 to U+009F.
      result += {'\\', 'x', hex[(rest[1] >> 4) & 15], hex[rest[1] & 15]};
      rest.remove_prefix(2);
    } else {
      result += rest[0];
      rest.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

Document read_plain_scalar(std::string_view text) {
  if (is_any(text, {"", "~", "null", "Null", "NULL"})) return {};
  if (is_any(text, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) {
    return Document(true);
  }
  if (is_any(text, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) {
    return Document(false);
  }
  const bool negative = text.starts_with('-');
  const bool has_sign = negative || text.starts_with('+');
  const std::string_view magnitude = text.substr(has_sign ? 1 : 0);
  if (const auto value = unsigned_integer(magnitude)) return Document(negative ? -*value : *value);
  if (const auto value = unsigned_real(magnitude, has_sign)) {
    return Document(negative ? -*value : *value);
  }
  return Document(std::string(text));
}

std::string scalar_yaml(const Document& value) {
  if (value.is<std::string>()) {
    return needs_quotes(value.as<std::string>()) ? quoted(value) : value.as<std::string>();
  }
  if (!value.is<double>()) return to_json(value);
  if (std::isnan(value.number())) return ".nan";
  if (std::isinf(value.number())) return value.number() < 0 ? "-.inf" : ".inf";
  std::string text = to_json(value);
  if (text.find('.') == none) text.insert(text.find('e'), ".0");  // YAML 1.1 needs the point.
  return text;
}

}  // namespace edgewise
