#include "formats/inputs.h"

namespace edgewise {
namespace {

/// The declared shape with a name for each dynamic axis: `[1,3,height,?]`.
std::string pattern(const DeclaredInput& input) {
  if (!input.shape) return "[...]";
  std::vector<std::string> sizes;
  for (const auto& [size, symbol] : *input.shape) {
    sizes.push_back(size ? cat(*size) : symbol.empty() ? "?" : symbol);
  }
  return cat(sizes);
}

/// The same with a plain word for each, since exporters' names may hold anything.
std::string blanks(DeclaredInput input) {
  if (!input.shape) return "[sizes]";
  const size_t rank = input.shape->size();
  const bool has_channels_last = rank == 4 && input.shape->back().size.value_or(5) <= 4;
  const std::array words = has_channels_last ? std::array{"batch", "height", "width", "channels"}
                                             : std::array{"batch", "channels", "height", "width"};
  for (size_t axis = 0; axis < rank; ++axis) {
    std::string& symbol = (*input.shape)[axis].symbol;
    const auto is_plain = [](unsigned char c) { return std::isalpha(c) != 0 || c == '_'; };
    if (symbol.empty() || !std::ranges::all_of(symbol, is_plain)) {
      symbol = rank == 4 || axis == 0 ? words[axis] : "size";
    }
  }
  return pattern(input);
}

void check_given(const DeclaredInput& input, const Shape& given) {
  if (!input.shape) return;
  bool fits = std::ssize(*input.shape) == given.rank();
  for (int axis = 0; fits && axis < given.rank(); ++axis) {
    fits = (*input.shape)[axis].size.value_or(given[axis]) == given[axis];
  }
  if (fits) return;
  throw Error("input-mismatch"_code,
              cat("--tensor-shapes gives `", input.name, "` the shape ", given,
                  ", but the file declares ", pattern(input)),
              "only dynamic axes can be set; export the model again for another fixed size");
}

/// Null if an axis other than the first is free.
std::optional<Shape> declared_shape(const DeclaredInput& input, Reporter& reporter) {
  if (!input.shape) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *input.shape) {
    if (!dimension.size && shape.rank() > 0) return std::nullopt;
    shape.push_back(dimension.size.value_or(1));
  }
  if (shape.rank() > 0 && !input.shape->front().size) {
    reporter.note("batch-assumed"_code,
                  cat("the input `", input.name, "` has a dynamic batch size; using 1"),
                  "choose another with --tensor-shapes");
  }
  return shape;
}

}  // namespace

std::vector<Port> resolve_inputs(std::span<const DeclaredInput> inputs, const InputShapes& shapes,
                                 Reporter& reporter) {
  // A lone input need not be named.
  if (inputs.size() == 1 && shapes.size() == 1 && shapes.contains("") && !inputs[0].name.empty()) {
    return resolve_inputs(inputs, {{inputs[0].name, shapes.at("")}}, reporter);
  }
  std::vector<std::string> names = mapped(inputs, &DeclaredInput::name);
  for (const auto& [name, shape] : shapes) {
    if (contains(names, name)) continue;
    throw Error("input-mismatch"_code,
                cat("--tensor-shapes names `", name, "`, which is not an input"),
                cat("the inputs are: ", join(names)));
  }

  std::vector<Port> ports;
  std::vector<std::string> unresolved;
  std::vector<std::string> values;
  for (const DeclaredInput& input : inputs) {
    const auto given = shapes.find(input.name);
    if (given != shapes.end()) check_given(input, given->second);
    if (const auto shape =
            given != shapes.end() ? given->second : declared_shape(input, reporter)) {
      ports.push_back({input.name, *shape, input.dtype, image_layout(*shape), std::nullopt});
    } else {
      unresolved.push_back(cat(input.name, "=", pattern(input)));
      values.push_back(cat(input.name, "=", blanks(input)));
    }
  }
  if (unresolved.empty()) return ports;
  throw Error("free-axes"_code, cat("the model has dynamic input shapes: ", join(unresolved)),
              cat("add --tensor-shapes ", join(values, " "), " with a size for each dynamic axis"));
}

}  // namespace edgewise
