#pragma once

#include "formats/tflite/file.h"
#include "ir/levels.h"
#include "onnx_ops/conversion.h"

namespace edgewise::tflite_format {

using onnx_format::require_support;
using onnx_format::Unsupported;

/// The type of the tensor's own elements, with float16 widened. Throws Unsupported.
DType stored_dtype(const FileTensor& tensor);

/// Whether its int8 or uint8 elements stand for real numbers.
bool is_quantized(const FileTensor& tensor);

/// The type that the graph computes it in: float32 if it is quantized.
DType computed_dtype(const FileTensor& tensor);

/// Null unless it is quantized with one scale.
std::optional<Levels> levels_of(const FileTensor& tensor);

Shape declared_shape(const FileTensor& tensor);

/// The real numbers that an integer constant stands for.
Tensor dequantized_constant(const FileTensor& tensor);

/// The value in the graph of each of the file's tensors. Constants are made when first read.
class Values {
 public:
  Values(const File& file, Builder& b)
      : file_(file), b_(b), computed_(file.tensors.size()), stored_(file.tensors.size()) {}

  void bind_input(TensorId id, ValueId value);
  void bind(TensorId id, ValueId value);

  /// In its `computed_dtype`. Throws Invalid if nothing gives the tensor.
  ValueId computed(TensorId id);
  /// In its `stored_dtype`.
  ValueId stored(TensorId id);

  /// As Import::aliases.
  const std::map<std::string, std::string>& aliases() const { return aliases_; }

 private:
  const File& file_;
  Builder& b_;
  std::vector<std::optional<ValueId>> computed_;
  std::vector<std::optional<ValueId>> stored_;  ///< Only for inputs.
  std::map<std::string, std::string> aliases_;
};

}  // namespace edgewise::tflite_format
