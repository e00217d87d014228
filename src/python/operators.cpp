#include "python/operators.h"

#include "formats/json.h"
#include "ir/custom.h"
#include "python/arrays.h"

namespace edgewise::python {
namespace {

/// A callable that any thread may hold and drop.
using Shared = std::shared_ptr<Object>;

Shared shared(const Object& callable) {
  return {new Object(callable), [](Object* held) {
            const Locked lock;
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
  std::vector<Object> operands;
  for (const std::optional<ConstView>& input : inputs) {
    if (!input) {
      operands.push_back(Object::none());
      continue;
    }
    operands.push_back(to_python(std::tuple(
        cat(input->type().dtype), std::vector(input->shape().begin(), input->shape().end()),
        input->data() != nullptr ? to_array(Tensor(*input)) : Object::none())));
  }
  const Object answer = python::call(*callable, attributes_json(call.attributes), operands);
  if (PyUnicode_Check(answer.get())) reject(from_python<std::string>(answer.get()));
  return from_python<Result>(answer.get());
}

std::vector<Type> infer_in(const Shared& callable, const CustomCall& call,
                           const CustomInputs& inputs) {
  using Types = std::vector<std::pair<std::string, std::vector<int64_t>>>;
  const Locked lock;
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
  const Locked lock;
  const auto arrays = ask<std::vector<Object>>(callable, call, inputs);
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

void define_in_python(const std::string& op_type, const Object& infer, const Object& run) {
  define_operator(op_type, std::make_shared<CustomOperator>(
                               CustomOperator{std::bind_front(infer_in, shared(infer)),
                                              std::bind_front(run_in, shared(run))}));
}

}  // namespace edgewise::python
