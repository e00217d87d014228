#pragma once

#include "onnx_ops/conversion.h"

namespace edgewise::onnx_format {

/// Tensors whose number is known while the model is converted.
class Sequence {
 public:
  int64_t size() const { return std::ssize(items_); }
  void insert(const Builder& b, int64_t position, ValueId id);
  void erase(int64_t position) { items_.erase(items_.begin() + position); }
  ValueId at(Builder& b, int64_t position) const;

 private:
  /// A graph lets go of a constant that no node will read, so here it is held itself.
  std::vector<std::variant<ValueId, Tensor>> items_;
};

/// What a name stands for.
using Bound = std::variant<ValueId, Sequence>;

/// `given` is input 0, if that is a sequence.
using SequenceConverter = Bound (*)(Conversion&, const Sequence& given);
/// Null for another operator.
SequenceConverter sequence_converter(std::string_view op_type);

}  // namespace edgewise::onnx_format
