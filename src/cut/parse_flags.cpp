#include "cut/parse_flags.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

Shape parse_shape(std::string_view list) {
  Shape shape;
  for (const std::string_view size : split(list, ',')) {
    require(parse_integer(size) > 0, "`", size, "` is not a positive size");
    shape.push_back(*parse_integer(size));
  }
  check_shape(shape);
  return shape;
}

/// One, or several that are each in brackets.
std::vector<Shape> parse_shapes(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {parse_shape(text)};
  std::vector<Shape> shapes;
  for (std::string_view part : split(text, ']')) {
    part.remove_prefix(std::min(part.find_first_not_of(" ,;["), part.size()));
    if (!part.empty()) shapes.push_back(parse_shape(part));
  }
  require(!shapes.empty(), "it has no sizes");
  return shapes;
}

FixedInput parse_fixed(std::string_view name, std::string_view text) {
  FixedInput input{std::string(name), {}};
  if (lowercase(text).ends_with(".npy")) {
    const Tensor array = from_npy(read_file(text));
    input.shape = array.shape();
    with_element_type(array.type().dtype, [&]<class T>(T) {
      for (const T value : array.values<T>()) input.values.push_back(static_cast<double>(value));
    });
    return input;
  }
  std::string words = lowercase(text);
  std::erase_if(words, [](char c) { return c == '[' || c == ']'; });
  for (const std::string_view word : split(words, ',')) {
    if (trim(word) == "true" || trim(word) == "false") {
      input.values.push_back(trim(word) == "true" ? 1 : 0);
    } else if (const std::optional<int64_t> whole = parse_integer(word)) {
      input.values.push_back(static_cast<double>(*whole));
    } else {
      require(parse_float(word).has_value(), "`", word, "` is not a number");
      input.values.push_back(*parse_float(word));
    }
  }
  return input;
}

void for_each_pair(std::span<const std::string> arguments, const char* flag, const char* form,
                   FunctionRef<void(std::string_view, std::string_view)> visit) {
  for (const std::string_view argument : arguments) {
    try {
      const size_t equals = argument.rfind('=');
      require(equals != std::string_view::npos, "it has no `=`");
      visit(argument.substr(0, equals), trim(argument.substr(equals + 1)));
    } catch (const Invalid& cause) {
      throw Error("usage"_code, cat("cannot read ", flag, " `", argument, "`: ", cause.what()),
                  cat("write it as ", form));
    }
  }
}

}  // namespace

std::vector<InputShapes> ParseFlags::input_shapes() const {
  std::map<std::string, std::vector<Shape>> given;
  size_t count = 1;
  for_each_pair(tensor_shapes, "--tensor-shapes", "NAME=[1,3,640,640]",
                [&](std::string_view name, std::string_view text) {
                  std::vector<Shape>& shapes = given[std::string(name)];
                  for (const Shape& shape : parse_shapes(text)) {
                    if (!contains(shapes, shape)) shapes.push_back(shape);
                  }
                  std::ranges::stable_sort(shapes, {}, &Shape::product);
                  count = std::max(count, shapes.size());
                });
  std::vector<InputShapes> sizes(count);
  for (const auto& [name, shapes] : given) {
    const auto fits = [&, &largest = shapes.back()](const Shape& shape) {
      return std::ranges::equal(shape, largest, std::less_equal());
    };
    if ((shapes.size() != 1 && shapes.size() != count) || !std::ranges::all_of(shapes, fits)) {
      throw Error("usage"_code, cat("--tensor-shapes gives `", name, "` the shapes ", join(shapes)),
                  "give each input one shape or as many as the others have, and let its largest "
                  "hold the rest");
    }
    for (size_t i = 0; i < count; ++i) sizes[i][name] = shapes[i % shapes.size()];
  }
  return sizes;
}

GivenInputs ParseFlags::given_inputs() const {
  GivenInputs given{input_shapes().back()};
  for_each_pair(fixed_inputs, "--fix-input", "NAME=16000, NAME=1,1 or NAME=FILE.npy",
                [&](std::string_view name, std::string_view text) {
                  std::erase_if(given.fixed,
                                [&](const FixedInput& earlier) { return earlier.name == name; });
                  given.fixed.push_back(parse_fixed(name, text));
                });
  for (const auto& [input, output] : state_outputs()) given.states.push_back(input);
  return given;
}

std::map<std::string, std::string> ParseFlags::state_outputs() const {
  std::map<std::string, std::string> outputs;
  for_each_pair(states, "--state", "OUTPUT=INPUT",
                [&](std::string_view output, std::string_view input) {
                  require(outputs.emplace(input, output).first->second == output,
                          "that input already has an output");
                });
  return outputs;
}

void ParseFlags::check() const {
  if (!cut && (decoder || !tasks.empty() || !names.empty())) {
    throw Error("usage"_code,
                "--no-cut contradicts --task, --decoder, --start-node-names and --end-node-names",
                "leave out one or the other");
  }
}

}  // namespace edgewise
