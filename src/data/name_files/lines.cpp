#include <set>

#include "data/csv_columns.h"
#include "data/file_types.h"
#include "data/name_files/name_files.h"
#include "formats/text_file.h"

namespace edgewise::name_files {
namespace {

using Lines = std::vector<std::string_view>;

constexpr size_t none = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view separators = " \t:,;=";

/// `n01440764 tench`.
std::optional<std::string_view> after_synset(std::string_view line) {
  constexpr size_t length = 9;
  if (!line.starts_with('n') || line.find_first_not_of(digits, 1) != length) return std::nullopt;
  const size_t start = line.find_first_not_of(separators, length);
  return start != length && start != none ? std::optional(line.substr(start)) : std::nullopt;
}

/// CVAT's `cat:128,0,0:parts:actions`.
std::optional<std::string_view> before_colour(std::string_view line) {
  const Lines fields = split(line, ':');
  if (fields.size() != 4 || fields[1].find_first_not_of("0123456789, ") != none) {
    return std::nullopt;
  }
  return fields[0];
}

std::optional<std::string_view> after_dash(std::string_view line) {
  return line.starts_with("- ") ? std::optional(line.substr(2)) : std::nullopt;
}

/// As pasted from a program's list.
std::optional<std::string_view> within_quotes(std::string_view line) {
  if (line.ends_with(',')) line.remove_suffix(1);
  return unquoted(line).size() < line.size() ? std::optional(unquoted(line)) : std::nullopt;
}

/// `0 cat`, `0: cat` or `1. cat`.
std::optional<Name> number_first(std::string_view line) {
  const size_t end = line.find_first_not_of(digits);
  if (end == none) return std::nullopt;
  const bool is_counted = line.substr(end, 2) == ". " || line.substr(end, 2) == ") ";
  const size_t start = line.find_first_not_of(separators, end + (is_counted ? 1 : 0));
  const std::optional<int64_t> number = parse_integer(line.substr(0, end));
  if (!number || start == end || start == none) return std::nullopt;
  return Name{*number, std::string(line.substr(start, line.find_last_not_of(",;") + 1 - start))};
}

/// `cat 0` or `cat: 0`.
std::optional<Name> number_last(std::string_view line) {
  const size_t end = line.find_last_not_of(digits);
  const size_t last = line.find_last_not_of(separators, end);
  const std::optional<int64_t> number = parse_integer(line.substr(end + 1));
  if (!number || last == end || last == none) return std::nullopt;
  return Name{*number, std::string(line.substr(0, last + 1))};
}

/// What `read` makes of the lines, if it takes every one.
template <class Result>
std::optional<std::vector<Result>> each_as(const Lines& lines,
                                           std::optional<Result> (*read)(std::string_view)) {
  std::vector<Result> results;
  for (const std::string_view line : lines) {
    std::optional<Result> result = read(line);
    if (!result) return std::nullopt;
    results.push_back(std::move(*result));
  }
  return results;
}

/// Numbers are part of the names in `1 euro, 2 euro`, `class 0, class 1` and `7 up, 501 jeans`.
bool are_indices(const Names& names) {
  std::set<int64_t> numbers;
  std::set<std::string_view> texts;
  for (const Name& name : names) {
    numbers.insert(name.number);
    texts.insert(name.text);
  }
  return *numbers.begin() <= 1 && *numbers.rbegin() < 2 * std::ssize(names) &&
         4 * numbers.size() > 3 * names.size() && 4 * texts.size() > 3 * names.size();
}

/// Under a heading such as `id,name`.
std::optional<Names> in_table(const Lines& lines) {
  const auto columns = CsvColumns::titled(lines[0], {"index", "idx", "id", "label", "class"},
                                          {"name", "label", "class", "category"});
  if (!columns || lines.size() == 1) return std::nullopt;
  Names names;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    auto [index, name] = columns->cells(line);
    if (index.empty() && name.empty()) continue;
    const std::optional<int64_t> number = parse_integer(index);
    require(number.has_value(), "the row `", line.substr(0, 60), "` has no class number");
    names.push_back({*number, std::move(name)});
  }
  return names;
}

/// Settings have a different key on each line, which `sign: stop, sign: yield` have not.
void refuse_other_files(const Lines& lines) {
  std::set<std::string_view> keys;
  size_t settings = 0;
  for (const std::string_view line : lines) {
    const size_t end = line.find_first_of(":=");
    const std::string_view key = trim(line.substr(0, end));
    if (end == none || key.empty() || key.find(' ') != none) continue;
    if (line[end] == ':' && end + 1 < line.size() && line[end + 1] != ' ') continue;
    keys.insert(key);
    ++settings;
  }
  require(2 * settings <= lines.size() || keys.size() < settings,
          "its lines are settings, such as `", keys.empty() ? "" : *keys.begin(), "`");
  require(
      !lines.front().starts_with('<') || lines.back().find("</") == none || lines.back() == "</s>",
      "it is XML or a web page");
  require(!is_image_file(lines.front()) || !is_image_file(lines.back()), "it lists images");
}

}  // namespace

Names in_lines(std::string_view text, int32_t classes) {
  Lines lines;
  for (const std::string_view line : split(text, '\n')) {
    // A lone `#` is a name in an alphabet.
    if (!trim(line).empty() && !trim(line).starts_with("# ")) lines.push_back(trim(line));
  }
  if (lines.empty()) return {};
  if (std::optional<Names> names = in_table(lines)) return std::move(*names);
  for (const auto unwrap : {after_synset, before_colour, after_dash, within_quotes}) {
    if (auto names = each_as(lines, unwrap)) lines = std::move(*names);
  }
  for (const auto read : {number_first, number_last}) {
    std::optional<Names> names = each_as(lines, read);
    if (!names || !are_indices(*names)) continue;
    for (Name& name : *names) name.text = std::string(within_quotes(name.text).value_or(name.text));
    return std::move(*names);
  }
  refuse_other_files(lines);
  if (lines.size() == 1 && classes > 1) {
    lines = split(lines[0], ',');
    std::transform(lines.begin(), lines.end(), lines.begin(), unquoted);
  }
  Names names;
  for (const std::string_view line : lines) names.push_back({std::ssize(names), std::string(line)});
  return names;
}

}  // namespace edgewise::name_files
