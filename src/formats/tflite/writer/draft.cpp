#include "formats/tflite/writer/draft.h"

#include "formats/tflite/tensors.h"
#include "ir/emulator.h"

namespace edgewise::tflite_format {
namespace {

int32_t lowest_level(DType dtype) { return dtype == DType::int8 ? INT8_MIN : 0; }

bool same_levels(const Type& a, const Type& b) {
  return a.is_quantized() && b.is_quantized() && a.quantization->scales == b.quantization->scales &&
         a.quantization->zero_point - lowest_level(a.dtype) ==
             b.quantization->zero_point - lowest_level(b.dtype);
}

/// The same levels in the other of int8 and uint8.
Tensor with_top_bit_flipped(const Tensor& levels, DType to) {
  Tensor result(Type{to, levels.shape(), {}}, levels.bytes());
  for (uint8_t& byte : result.mutable_values<uint8_t>()) byte ^= 0x80U;
  return result;
}

Options options_of(std::string_view builtin) {
  if (builtin == "ADD") return Options::add;
  if (builtin == "SUB") return Options::sub;
  if (builtin == "MUL") return Options::mul;
  return builtin == "DIV" ? Options::div : Options::none;
}

}  // namespace

Type file_type(const Type& type) {
  if (!is_quantized_as(type, DType::uint8)) return type;
  return {DType::int8, type.shape,
          Quantization{type.quantization->scales, type.quantization->zero_point + INT8_MIN}};
}

Type file_type(const Levels& levels) {
  return {levels.dtype, {}, Quantization{{levels.scale}, levels.zero_point}};
}

const DraftNode* Draft::made_by(TensorId id, std::string_view builtin) const {
  const std::optional<size_t>& index = tensors[id].producer;
  return index && nodes[*index].builtin == builtin ? &nodes[*index] : nullptr;
}

TensorId Draft::variable(Type type) {
  tensors.emplace_back().type = std::move(type);
  return static_cast<TensorId>(tensors.size() - 1);
}

TensorId Draft::constant(const Tensor& tensor) {
  const TensorId id = variable(file_type(tensor.type()));
  if (is_quantized_as(tensor.type(), DType::uint8)) {
    tensors[id].data = with_top_bit_flipped(tensor, DType::int8);
  } else if (tensor.type().is_quantized()) {
    tensors[id].data = Tensor(Type{DType::int8, tensor.shape(), {}}, tensor.bytes());
  } else {
    tensors[id].data = tensor;
  }
  return id;
}

TensorId Draft::number(float value) { return constant(Tensor::floats({}, {&value, 1})); }

TensorId Draft::integers(const Shape& shape, std::span<const int64_t> values) {
  return constant(Tensor::integers(shape, values).converted(DType::int32));
}

TensorId Draft::integers(const PerAxis& values) {
  return integers({values.rank()}, {values.begin(), values.end()});
}

TensorId Draft::add(std::string_view builtin, std::vector<TensorId> operands, Type result,
                    Settings options) {
  const TensorId id = variable(std::move(result));
  tensors[id].producer = nodes.size();
  nodes.push_back({builtin, std::move(operands), {id}, std::move(options)});
  return id;
}

TensorId Draft::map(std::string_view builtin, TensorId x) { return add(builtin, {x}, type(x)); }

TensorId Draft::map(std::string_view builtin, TensorId a, TensorId b) {
  return combine(builtin, a, b, type(a));
}

TensorId Draft::combine(std::string_view builtin, TensorId a, TensorId b, const Type& storage) {
  const Shape result = broadcast(shape(a), shape(b));
  // Every kernel broadcasts over four axes, but only some over more.
  const int most = options_of(builtin) == Options::none ? 4 : most_axes;
  const Settings options{options_of(builtin)};
  if (result.rank() <= most) return add(builtin, {a, b}, storage.with_shape(result), options);
  std::array<Shape, 2> merged;
  std::optional<std::array<bool, 2>> last;
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] == 1) continue;
    const std::array sizes{with_rank(shape(a), result.rank())[axis],
                           with_rank(shape(b), result.rank())[axis]};
    const std::array repeats{sizes[0] == 1, sizes[1] == 1};
    for (const size_t side : {0, 1}) {
      if (repeats != last) merged[side].push_back(1);
      merged[side][merged[side].rank() - 1] *= sizes[side];
    }
    last = repeats;
  }
  require_support(merged[0].rank() <= most, "broadcasting over so many axes");
  a = reshape(a, merged[0]);
  b = reshape(b, merged[1]);
  return reshape(combine(builtin, a, b, storage), result);
}

TensorId Draft::original(TensorId x) const {
  if (const DraftNode* node = made_by(x, "DEQUANTIZE")) return original(node->inputs[0]);
  const DraftNode* node = made_by(x, "QUANTIZE");
  return node != nullptr && same_levels(type(node->inputs[0]), type(x)) ? original(node->inputs[0])
                                                                        : x;
}

TensorId Draft::convert_constant(TensorId x, const Type& storage) {
  const Tensor reals = type(x).is_quantized()
                           ? dequantized(Tensor(type(x), tensors[x].data->bytes()))
                           : *tensors[x].data;
  if (!storage.is_quantized()) return constant(reals);
  Quantization ours = *storage.quantization;
  ours.zero_point -= lowest_level(storage.dtype);
  return constant(edgewise::stored_as(reals, {DType::uint8, {}, ours}));
}

TensorId Draft::stored_as(TensorId x, const Type& storage) {
  if (type(x).stored_like(storage) || !storage.is_real()) return x;
  if (tensors[x].data) x = convert_constant(x, storage);
  x = original(x);
  if (type(x).stored_like(storage)) return x;
  for (const TensorId other : conversions_[x]) {
    if (type(other).stored_like(storage)) return other;
  }
  const TensorId result =
      add(storage.is_quantized() ? "QUANTIZE" : "DEQUANTIZE", {x}, storage.with_shape(shape(x)));
  conversions_[x].push_back(result);
  return result;
}

TensorId Draft::cast(TensorId x, DType to) {
  if (type(x).dtype == to) return x;
  if (tensors[x].data) return constant(tensors[x].data->converted(to));
  return add("CAST", {x}, {to, shape(x), {}});
}

}  // namespace edgewise::tflite_format
