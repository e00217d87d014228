#include "formats/tensor_facts.h"

namespace edgewise {

TensorFact::TensorFact(const Graph& graph, ValueId id) : constant(graph.constant(id) != nullptr) {
  const Value& value = graph.values[id];
  text = cat(value.type.dtype, " ", value.shape_in_source());
  if (!constant || value.type.elements() > max_rank) return;
  if (value.type.dtype == DType::int64) text += cat(" = ", value.constant->values<int64_t>());
  if (value.type.dtype == DType::float32) text += cat(" = ", value.constant->values<float>());
}

}  // namespace edgewise
