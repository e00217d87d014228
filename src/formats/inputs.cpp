#include "formats/inputs.h"
#include <cmath>

namespace edgewise {
namespace {

std::string size_text(const Dimension& axis) {
  return axis.size ? cat(*axis.size) : axis.symbol.empty() ? "?" : axis.symbol;
}

/// The declared shape with a name for each dynamic axis: `[1,3,height,?]`.
std::string pattern(const DeclaredInput& input) {
  return input.shape ? cat(mapped(*input.shape, size_text)) : "[...]";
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

void check_given(const DeclaredInput& input, const Shape& given,
                 const char* flag = "--tensor-shapes") {
  if (!input.shape) return;
  bool fits = std::ssize(*input.shape) == given.rank();
  for (int axis = 0; fits && axis < given.rank(); ++axis) {
    fits = (*input.shape)[axis].size.value_or(given[axis]) == given[axis];
  }
  if (fits) return;
  throw Error("input-mismatch"_code,
              cat(flag, " gives `", input.name, "` the shape ", given, ", but the file declares ",
                  pattern(input)),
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

/// With 1 for each free axis but the last, which takes the rest of so many elements.
Shape least_shape(const DeclaredInput& input, int64_t elements) {
  if (!input.shape) return elements == 1 ? Shape{} : Shape{elements};
  Shape shape;
  std::optional<int> last_free;
  for (const Dimension& dimension : *input.shape) {
    if (!dimension.size) last_free = shape.rank();
    shape.push_back(dimension.size.value_or(1));
  }
  check_shape(shape);
  if (last_free && shape.product() > 0) {
    shape[*last_free] = std::max<int64_t>(elements / shape.product(), 1);
  }
  return shape;
}

const FixedInput* fixed_as(const GivenInputs& given, const std::string& name) {
  const auto found = std::ranges::find(given.fixed, name, &FixedInput::name);
  return found != given.fixed.end() ? &*found : nullptr;
}

std::optional<Shape> shape_for(const DeclaredInput& input, const GivenInputs& given,
                               Reporter& reporter) {
  if (const auto stated = given.shapes.find(input.name); stated != given.shapes.end()) {
    check_given(input, stated->second);
    return stated->second;
  }
  if (const FixedInput* fixed = fixed_as(given, input.name)) {
    const bool has_own =
        fixed->shape && (!input.shape || std::ssize(*input.shape) == fixed->shape->rank());
    if (!has_own) return least_shape(input, std::ssize(fixed->values));
    check_given(input, *fixed->shape, "--fix-input");
    return fixed->shape;
  }
  return contains(given.states, input.name) ? least_shape(input, 1)
                                            : declared_shape(input, reporter);
}

}  // namespace

Skeleton::Tensor declared_tensor(const DeclaredInput& input) {
  return {input.name, input.dtype,
          input.shape ? std::optional(mapped(*input.shape, size_text)) : std::nullopt};
}

Tensor tensor_of(const FixedInput& input, DType dtype) {
  Tensor tensor(Type{dtype, input.shape.value(), {}});
  require(input.values.size() == 1 || std::ssize(input.values) == tensor.elements(),
          "it has the shape ", tensor.shape(), ", and is given ",
          counted(input.values.size(), "value"));
  with_element_type(dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < tensor.elements(); ++i) {
      const double value = input.values[input.values.size() == 1 ? 0 : i];
      if constexpr (std::is_integral_v<T>) {
        const double top = dtype == DType::boolean
                               ? 1
                               : std::min(9e18, static_cast<double>(std::numeric_limits<T>::max()));
        require(value == std::round(value) &&
                    value >= static_cast<double>(std::numeric_limits<T>::min()) && value <= top,
                "its type ", dtype, " cannot hold ", value);
      }
      tensor.mutable_values<T>()[i] = static_cast<T>(value);
    }
  });
  return tensor;
}

ValueId add_input(Builder& b, Description& description, const Port& port, DType dtype,
                  const GivenInputs& given) {
  const FixedInput* fixed = fixed_as(given, port.name);
  if (fixed == nullptr) {
    description.inputs.push_back(port);
    return b.input(port.name, {dtype, port.shape, {}});
  }
  try {
    description.fixed_inputs.push_back({port.name, fixed->values, port.shape, port.dtype});
    return b.constant(tensor_of(description.fixed_inputs.back(), dtype));
  } catch (const Invalid& cause) {
    throw Error("input-mismatch"_code,
                cat("cannot fix the input `", port.name, "`: ", cause.what()),
                "give one value for all elements, one for each, or a .npy array");
  }
}

std::vector<Port> resolve_inputs(std::span<const DeclaredInput> inputs, const GivenInputs& given,
                                 Reporter& reporter) {
  const InputShapes& shapes = given.shapes;
  // A lone input need not be named.
  if (inputs.size() == 1 && shapes.size() == 1 && shapes.contains("") && !inputs[0].name.empty()) {
    return resolve_inputs(inputs, {{{inputs[0].name, shapes.at("")}}, given.fixed, given.states},
                          reporter);
  }
  std::vector<std::string> names = mapped(inputs, &DeclaredInput::name);
  const auto check_name = [&](const char* flag, const std::string& name) {
    if (contains(names, name)) return;
    throw Error("input-mismatch"_code, cat(flag, " names `", name, "`, which is not an input"),
                cat("the inputs are: ", join(names)));
  };
  for (const auto& [name, shape] : shapes) check_name("--tensor-shapes", name);
  for (const FixedInput& fixed : given.fixed) check_name("--fix-input", fixed.name);
  for (const std::string& name : given.states) check_name("--state", name);

  std::vector<Port> ports;
  std::vector<std::string> unresolved;
  std::vector<std::string> values;
  for (const DeclaredInput& input : inputs) {
    if (const std::optional<Shape> shape = shape_for(input, given, reporter)) {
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
