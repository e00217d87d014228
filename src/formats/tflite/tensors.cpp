#include "formats/tflite/tensors.h"

#include <algorithm>
#include <utility>

namespace edgewise::tflite_format {
namespace {

int32_t zero_point(const FileTensor& tensor, size_t channel) {
  const std::vector<int64_t>& all = tensor.zero_points;
  require_intact(all.size() <= 1 || all.size() == tensor.scales.size(), "the tensor `", tensor.name,
                 "` has ", counted(tensor.scales.size(), "scale"), " and ", all.size(),
                 " zero points");
  const int64_t zero = all.empty() ? 0 : all[all.size() == 1 ? 0 : channel];
  require_intact(std::in_range<int16_t>(zero), "the tensor `", tensor.name, "` has the zero point ",
                 zero);
  return static_cast<int32_t>(zero);
}

Tensor stored_constant(const FileTensor& tensor) {
  const Type type{stored_dtype(tensor), declared_shape(tensor), {}};
  const bool half = tensor.type == ElementType::float16;
  const size_t size = half ? type.bytes() / 2 : type.bytes();
  require_intact(tensor.data.size() >= size, "the tensor `", tensor.name, "` needs ", size,
                 " bytes but has ", tensor.data.size());
  if (!half) return {type, tensor.data.substr(0, size)};
  Tensor result(type);
  const char* next = tensor.data.data();
  for (float& value : result.mutable_values<float>()) {
    uint16_t bits = 0;
    std::memcpy(&bits, std::exchange(next, next + sizeof bits), sizeof bits);
    value = half_to_float(bits);
  }
  return result;
}

bool is_constant(const FileTensor& tensor) {
  return !tensor.producer && (!tensor.data.empty() || contains(tensor.shape, 0));
}

}  // namespace

DType stored_dtype(const FileTensor& tensor) {
  require_support(tensor.exotic_storage.empty(), "a tensor with ", tensor.exotic_storage, " (`",
                  tensor.name, "`)");
  if (tensor.type == ElementType::float16) return DType::float32;
  const std::optional<DType> dtype = enum_named<DType>(name_of(tensor.type));
  require_support(dtype && dtype != DType::uint16 && dtype != DType::int4, "a tensor of type ",
                  tensor.type, " (`", tensor.name, "`)");
  return *dtype;
}

bool is_quantized(const FileTensor& tensor) {
  return !tensor.scales.empty() &&
         (tensor.type == ElementType::int8 || tensor.type == ElementType::uint8);
}

DType computed_dtype(const FileTensor& tensor) {
  const DType stored = stored_dtype(tensor);
  if (!is_quantized(tensor)) return stored;
  require_support(tensor.scales.size() == 1 || is_constant(tensor),
                  "an activation with a scale for each channel (`", tensor.name, "`)");
  return DType::float32;
}

std::optional<Levels> levels_of(const FileTensor& tensor) {
  if (!is_quantized(tensor) || tensor.scales.size() != 1) return std::nullopt;
  return Levels{stored_dtype(tensor), tensor.scales[0], zero_point(tensor, 0)};
}

Shape declared_shape(const FileTensor& tensor) {
  const Shape shape(tensor.shape.begin(), tensor.shape.end());
  check_shape(shape);
  return shape;
}

Tensor dequantized_constant(const FileTensor& tensor) {
  Tensor result = stored_constant(tensor).converted(DType::float32);
  const Shape& shape = result.shape();
  const size_t channels = tensor.scales.size();
  int64_t run = result.elements();  // Neighbours that share a scale.
  if (channels != 1) {
    const int32_t axis = shape.rank() == 1 ? 0 : tensor.quantized_axis;
    require_intact(axis >= 0 && axis < shape.rank() && std::cmp_equal(shape[axis], channels),
                   "the tensor `", tensor.name, "` of shape ", shape, " has ", channels,
                   " scales for axis ", axis);
    run = shape.part(axis + 1, shape.rank()).product();
  }
  float* values = result.mutable_view().as<float>();
  for (int64_t first = 0; first < result.elements(); first += run) {
    const size_t channel = first / run % channels;
    const auto zero = static_cast<float>(zero_point(tensor, channel));
    const float scale = tensor.scales[channel];
    for (int64_t i = first; i < first + run; ++i) values[i] = (values[i] - zero) * scale;
  }
  return result;
}

void Values::bind_input(TensorId id, ValueId value) {
  const FileTensor& tensor = file_.tensors[id];
  require(!stored_[id] && !tensor.producer, "the input `", tensor.name, "` is given twice");
  stored_[id] = value;
  if (computed_dtype(tensor) == stored_dtype(tensor)) computed_[id] = stored_[id];
}

void Values::bind(TensorId id, ValueId value) {
  computed_[id] = value;
  std::string& name = b_.graph.values[value].name;
  if (name.empty()) {
    name = file_.tensors[id].name;
  } else {
    aliases_[file_.tensors[id].name] = name;
  }
}

ValueId Values::computed(TensorId id) {
  if (computed_[id]) return *computed_[id];
  const FileTensor& tensor = file_.tensors[id];
  if (stored_[id]) {
    require(levels_of(tensor).has_value(), "the input `", tensor.name, "` has many scales");
    computed_[id] = reals_of(b_, *stored_[id], *levels_of(tensor));
  } else {
    const DType dtype = stored_dtype(tensor);
    require_support(!tensor.is_variable, "state that is kept between runs (`", tensor.name, "`)");
    require(is_constant(tensor), "nothing before it gives the ", dtype, " tensor `", tensor.name,
            "`");
    bind(id, b_.constant(is_quantized(tensor) ? dequantized_constant(tensor)
                                              : stored_constant(tensor)));
  }
  return *computed_[id];
}

ValueId Values::stored(TensorId id) {
  if (stored_[id]) return *stored_[id];
  const FileTensor& tensor = file_.tensors[id];
  if (is_quantized(tensor) && is_constant(tensor)) return b_.constant(stored_constant(tensor));
  const std::optional<Levels> levels = levels_of(tensor);
  ValueId reals = computed(id);
  if (!levels) return reals;
  // After nodes that only move data, nothing else would say what the integers stand for.
  const Node* last = b_.graph.producer(reals);
  if (last != nullptr && !last->is(UnaryFunction::fake_quantize)) {
    reals = rounded_to(b_, reals, *levels);
  }
  return integers_of(b_, reals, *levels);
}

}  // namespace edgewise::tflite_format
