#include "zoo/model_script.h"

#include <algorithm>

#include "base/diagnostic.h"

namespace edgewise {
namespace {

constexpr size_t none = std::string_view::npos;

/// The first bracketed list of `text`, which is advanced past it.
std::vector<float> take_numbers(std::string_view& text) {
  const size_t open = text.find('[');
  const size_t close = text.find(']', open);
  require(close != none, "`normalization` needs two lists of numbers");
  std::vector<float> numbers;
  for (const std::string_view item : split(text.substr(open + 1, close - open - 1), ',')) {
    const std::optional<float> number = parse_float(item);
    require(number.has_value(), "`", trim(item), "` is not a number");
    numbers.push_back(*number);
  }
  text.remove_prefix(close + 1);
  return numbers;
}

/// Each command puts its layer directly after the input, so the commands seen so far stand between
/// this one and the model.
void read_statement(std::string_view statement, ScriptedInput& input) {
  const size_t open = statement.find('(');
  if (open == none) return;
  const std::string_view command = trim(split(statement.substr(0, open), '=').back());
  std::string_view arguments = statement.substr(open);
  if (command == "input_conversion") {
    const bool swaps = arguments.find("bgr_to_rgb") != none || arguments.find("rgb_to_bgr") != none;
    input.swaps_channels = input.swaps_channels != swaps;
  } else if (command == "normalization") {
    std::vector<float> mean = take_numbers(arguments);
    std::vector<float> deviation = take_numbers(arguments);
    if (input.swaps_channels) {
      std::reverse(mean.begin(), mean.end());
      std::reverse(deviation.begin(), deviation.end());
    }
    require(input.mean.empty() || (input.mean == mean && input.deviation == deviation),
            "a second `normalization` differs from the first");
    input.mean = std::move(mean);
    input.deviation = std::move(deviation);
  }
}

}  // namespace

ScriptedInput read_scripted_input(std::string_view script) {
  require(script.find('\0') == none, "it is not UTF-8 text");
  ScriptedInput input;
  std::string statement;
  ptrdiff_t open = 0;
  size_t number = 0;
  for (std::string_view line : split(script, '\n')) {
    ++number;
    line = line.substr(0, line.find('#'));
    statement += line;
    open += std::count(line.begin(), line.end(), '(') - std::count(line.begin(), line.end(), ')');
    if (open > 0) continue;
    try {
      read_statement(statement, input);
    } catch (const Invalid& cause) {
      reject("line ", number, ": ", cause.what());
    }
    statement.clear();
    open = 0;
  }
  require(open == 0, "a parenthesis is never closed");
  return input;
}

}  // namespace edgewise
