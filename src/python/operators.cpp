#include "python/operators.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "formats/json.h"
#include "ir/custom.h"
#include "python/arrays.h"

namespace edgewise::python {
namespace {

/// A callable that any thread may hold and drop.
using Shared = std::shared_ptr<nb::callable>;

Shared shared(nb::callable callable) {
  return {new nb::callable(std::move(callable)), [](nb::callable* held) {
            const nb::gil_scoped_acquire lock;
            delete held;
          }};
}

/// JSON cannot hold just any bytes, so texts go in hexadecimal.
std::string attributes_json(onnx_format::Attributes attributes) {
  const auto spell = [](std::string& text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string hexadecimal;
    for (const unsigned char byte : text) hexadecimal += {digits[byte / 16], digits[byte % 16]};
    text = std::move(hexadecimal);
  };
  for (auto& entry : attributes) {
    if (auto* text = std::get_if<std::string>(&entry.second)) spell(*text);
    if (auto* texts = std::get_if<std::vector<std::string>>(&entry.second)) {
      std::for_each(texts->begin(), texts->end(), spell);
    }
  }
  return to_json(onnx_format::write_attributes(attributes));
}

/// Needs the interpreter's lock.
template <class Result>
Result ask(const Shared& callable, const CustomCall& call, const CustomInputs& inputs) {
  nb::list operands;
  for (const std::optional<ConstView>& input : inputs) {
    if (!input) {
      operands.append(nb::none());
      continue;
    }
    const nb::object values = input->data() != nullptr ? to_array(Tensor(*input)) : nb::none();
    operands.append(nb::make_tuple(cat(input->type().dtype),
                                   std::vector(input->shape().begin(), input->shape().end()),
                                   values));
  }
  const nb::object answer = (*callable)(attributes_json(call.attributes), operands);
  if (nb::isinstance<nb::str>(answer)) reject(nb::cast<std::string>(answer));
  return nb::cast<Result>(answer);
}

std::vector<Type> infer_in(const Shared& callable, const CustomCall& call,
                           const CustomInputs& inputs) {
  using Types = std::vector<std::pair<std::string, std::vector<int64_t>>>;
  const nb::gil_scoped_acquire lock;
  std::vector<Type> types;
  for (const auto& [name, shape] : ask<Types>(callable, call, inputs)) {
    const std::optional<DType> dtype = enum_named<DType>(name);
    require(dtype && dtype <= DType::boolean, "its shape function gives ", name);
    types.push_back({*dtype, Shape(shape.begin(), shape.end()), {}});
  }
  return types;
}

void run_in(const Shared& callable, const CustomCall& call, const CustomInputs& inputs,
            std::span<const View> outputs) {
  const nb::gil_scoped_acquire lock;
  const auto arrays = ask<std::vector<nb::object>>(callable, call, inputs);
  require(arrays.size() == outputs.size(), "it gives ", counted(arrays.size(), "array"), ", not ",
          outputs.size());
  for (size_t index = 0; index < arrays.size(); ++index) {
    const GivenArray given(arrays[index]);
    const Type& type = given.view().type();
    const Type& wanted = outputs[index].type();
    require(type == wanted, "it gives ", type.dtype, type.shape, ", and its shape function says ",
            wanted.dtype, wanted.shape);
    given.bytes().copy(outputs[index].as<char>(), wanted.bytes());
  }
}

}  // namespace

void define_in_python(const std::string& op_type, nb::callable infer, nb::callable run) {
  define_operator(op_type, std::make_shared<CustomOperator>(
                               CustomOperator{std::bind_front(infer_in, shared(std::move(infer))),
                                              std::bind_front(run_in, shared(std::move(run)))}));
}

}  // namespace edgewise::python
