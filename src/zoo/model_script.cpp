#include "zoo/model_script.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/nearest.h"

namespace edgewise {
namespace {

using alls::Statement;
using alls::Value;

constexpr int64_t max_side = 16384;

std::optional<int64_t> input_number(const Value& value) {
  constexpr std::string_view stem = "input_layer";
  const std::string_view name = alls::without_scope(value.text);
  const auto number =
      name.starts_with(stem) ? parse_integer(name.substr(stem.size())) : std::nullopt;
  return number > 0 ? number : std::nullopt;
}

std::vector<float> numbers_of(const Value& value) {
  std::vector<float> numbers;
  for (const Value& item : value.kind == Value::Kind::list ? value.items : std::vector{value}) {
    const std::optional<float> number = parse_float(item.text);
    require(number.has_value(), "`", to_text(item), "` is not a number");
    numbers.push_back(*number);
  }
  require(!numbers.empty(), "a list of numbers is empty");
  return numbers;
}

/// Adds one command to what the commands above it do.
class CommandReader {
 public:
  CommandReader(const Statement& statement, int64_t number, ScriptedInput& input)
      : statement_(statement), number_(number), input_(input) {
    for (const alls::Argument& argument : statement.arguments) {
      if (!input_number(argument.value)) unread_.push_back(argument);
    }
  }

  void normalization() {
    const std::optional<Value> mean = take("mean");
    const std::optional<Value> deviation = take("std");
    require(mean && deviation, "`normalization` needs two lists of numbers, the mean and the std");
    input_.mean = numbers_of(*mean);
    input_.deviation = numbers_of(*deviation);
    require(input_.mean.size() == input_.deviation.size() || input_.mean.size() == 1 ||
                input_.deviation.size() == 1,
            "the mean has ", counted(input_.mean.size(), "value"), " and the std has ",
            input_.deviation.size());
    require(!contains(input_.deviation, 0.0F), "a std is 0");
    if (input_.swaps_channels) {
      std::reverse(input_.mean.begin(), input_.mean.end());
      std::reverse(input_.deviation.begin(), input_.deviation.end());
    }
    add({InputStep::normalize});
  }

  void resize() {
    const std::optional<Value> shape = take("resize_shapes");
    require(shape && shape->items.size() == 2, "`resize` needs resize_shapes=[HEIGHT, WIDTH]");
    auto& size = input_.size.emplace();
    for (size_t axis = 0; axis < size.size(); ++axis) {
      const int64_t side = parse_integer(shape->items[axis].text).value_or(0);
      require(side > 0 && side <= max_side, "`", to_text(shape->items[axis]),
              "` is not a size from 1 to ", max_side);
      size[axis] = static_cast<int32_t>(side);
    }
    add({InputStep::resize});
  }

  void conversion() {
    const std::optional<Value> given = take("conversion_type");
    require(given.has_value(), "`input_conversion` needs a conversion, such as bgr_to_rgb");
    const std::string kind = lowercase(given->text);
    std::vector<std::string> known{"bgr_to_rgb", "rgb_to_bgr", "yuv_to_rgb"};
    if (kind == known[2]) return add({InputStep::yuv_to_rgb});
    if (kind == known[0] || kind == known[1]) {
      input_.swaps_channels = true;
      return add({InputStep::swap_channels});
    }
    for (const Packing packing : {Packing::nv12, Packing::yuy2, Packing::i420, Packing::rgbx}) {
      known.push_back(unpacking_of(packing));
      if (kind == known.back()) return unpack(packing, {InputStep::unpack});
      if (packing == Packing::rgbx) continue;
      known.push_back(cat(packing, "_to_rgb"));
      if (kind == known.back()) return unpack(packing, {InputStep::unpack, InputStep::yuv_to_rgb});
    }
    reject("`", to_text(*given), "` is not a known conversion; the nearest is `",
           nearest_names(kind, known, 1).at(0), "`");
  }

 private:
  /// The argument with that key, or else the next without one.
  std::optional<Value> take(std::string_view key) {
    for (const std::string_view wanted : {key, std::string_view()}) {
      const auto found = std::ranges::find_if(
          unread_, [&](const auto& argument) { return argument.key == wanted; });
      if (found == unread_.end()) continue;
      Value value = std::move(found->value);
      unread_.erase(found);
      return value;
    }
    return std::nullopt;
  }

  void unpack(Packing packing, const std::vector<InputStep>& steps) {
    const Value* emulated = statement_.find("emulator_support");
    input_.packing = packing;
    input_.emulates_unpacking = emulated != nullptr && lowercase(emulated->text) == "true";
    add(steps);
  }

  void add(const std::vector<InputStep>& steps) {
    for (const alls::Argument& argument : unread_) {
      require(!argument.key.empty(), "`", to_text(argument.value),
              "` is not an input's name, such as input_layer1");
    }
    // A command for every input lists the layers of the first, then those of the second.
    size_t target = input_of(statement_) == 0 ? (number_ - 1) * steps.size() : 0;
    for (const InputStep step : steps) {
      if (input_.has(step)) {
        reject("it would do a second time what line ", input_.layers.at(step).line,
               " does to this input");
      }
      const auto& targets = statement_.targets;
      const std::string_view name = target < targets.size() ? targets[target] : std::string_view();
      input_.layers[step] = {statement_.line, std::string(alls::without_scope(name)), unread_};
      ++target;
    }
  }

  const Statement& statement_;
  int64_t number_;
  ScriptedInput& input_;
  std::vector<alls::Argument> unread_;
};

}  // namespace

std::string unpacking_of(Packing packing) {
  return packing == Packing::rgbx ? "tf_rgbx_to_hailo_rgb" : cat(packing, "_to_hailo_yuv");
}

std::optional<int64_t> input_of(const Statement& statement) {
  const bool resizes = statement.command == "resize";
  if (!resizes && statement.command != "normalization" && statement.command != "input_conversion") {
    return std::nullopt;
  }
  for (const alls::Argument& argument : statement.arguments) {
    if (const auto number = input_number(argument.value)) return number;
  }
  // A resize that names another layer is for an output.
  return resizes && !statement.subject().empty() ? std::nullopt : std::optional<int64_t>(0);
}

ScriptedInput read_scripted_input(std::span<const Statement> script, int64_t input) {
  ScriptedInput result;
  for (const Statement& statement : script) {
    const std::optional<int64_t> named = input_of(statement);
    if (named != 0 && named != input) continue;
    try {
      CommandReader reader(statement, input, result);
      if (statement.command == "normalization") reader.normalization();
      if (statement.command == "input_conversion") reader.conversion();
      if (statement.command == "resize") reader.resize();
    } catch (const Invalid& cause) {
      reject("line ", statement.line, ": ", cause.what());
    }
  }
  return result;
}

}  // namespace edgewise
