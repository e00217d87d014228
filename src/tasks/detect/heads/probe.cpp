#include "tasks/detect/heads/probe.h"

#include <bit>
#include <random>

#include "ir/emulator.h"
#include "ir/levels.h"
#include "onnx_ops/interpreter.h"

namespace edgewise {
namespace {

/// Only the elements of one item, whether or not the tensor has the batch's axis.
Tensor last_item(const Tensor& tensor, int32_t batch) {
  const Shape sizes = long_axes(tensor.shape());
  return sizes.rank() > 0 && sizes[0] % batch == 0 ? tensor.item(batch - 1, batch) : tensor;
}

bool is_table(const Type& type, int32_t batch) {
  return type.dtype == DType::float32 && long_axes(type.shape).rank() <= (batch > 1 ? 3 : 2);
}

bool picks_candidates(const Node& node, const Graph& graph) {
  const bool indexes = node.inputs.size() > 1 && graph.type(node.inputs[1]).dtype == DType::int64 &&
                       graph.constant(node.inputs[1]) == nullptr;
  const bool ranks = graph.type(node.output).dtype == DType::int64;
  return indexes || ranks || node.as<SelectDetections>() != nullptr || node.as<Opaque>() != nullptr;
}

}  // namespace

Shape long_axes(const Shape& shape) {
  Shape sizes;
  std::copy_if(shape.begin(), shape.end(), std::back_inserter(sizes),
               [](int64_t size) { return size != 1; });
  return sizes;
}

std::vector<Sheet> matrices_in(std::span<const Tensor> tensors) {
  std::vector<Sheet> matrices;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const Shape sizes = long_axes(tensors[index].shape());
    if (tensors[index].type().dtype != DType::float32 || sizes.rank() > 2) continue;
    const auto [first, second] = with_rank(sizes, 2).as<2>();
    matrices.push_back({index, first, second, second, 1});
    matrices.push_back({index, second, first, 1, second});
  }
  return matrices;
}

std::vector<BoxFormat> all_box_formats(InputSize input) {
  std::vector<BoxFormat> formats;
  for (const bool y_first : {false, true}) {
    for (const bool corners : {false, true}) {
      formats.push_back({corners, y_first});
      formats.push_back(
          {corners, y_first, {static_cast<float>(input[0]), static_cast<float>(input[1])}});
    }
  }
  return formats;
}

std::array<float, 4> centred(const Box& box) {
  return {(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]};
}

std::array<float, 4> box_at(const BoxFormat& format, std::span<const Tensor> tensors,
                            const Sheet& matrix, int64_t row, int64_t column) {
  const auto at = [&](int64_t further) { return matrix.at(tensors, row, column + further); };
  return centred(format.box({at(0), at(1), at(2), at(3)}));
}

TailProber::TailProber(const Model& model, std::span<const ValueId> ends, int32_t batch)
    : model_(model), batch_(batch) {
  // An input that is filled from the image is a constant, as for an image of the input's size.
  Graph graph = model.graph;
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const std::vector<Port>& ports = model.description.inputs;
    if (ports[index].measures.empty()) continue;
    Value& value = graph.values[graph.inputs[index]];
    fill_measures(value.constant.emplace(value.type).mutable_view(), ports[index].measures,
                  ports[0], {});
  }
  std::vector<bool> known(graph.values.size());
  for (const ValueId id : ends) known[id] = true;
  const auto is_known = [&](ValueId id) { return known[id] || graph.constant(id) != nullptr; };
  std::vector<ValueId> tables;
  std::ranges::copy_if(ends, std::back_inserter(tables), [&](ValueId id) {
    return is_table(graph.type(id), batch) && graph.shape(id).rank() > 0 &&
           graph.shape(id).back() == 4;  // Boxes may need no step.
  });
  selects_ = model.description.epilogue.has_value();
  for (const Node& node : graph.nodes) {
    if (known[node.output]) quantized_ = quantized_ || node.is(UnaryFunction::fake_quantize);
    if (known[node.output] || !std::ranges::all_of(node.inputs, is_known)) {
      continue;
    }
    selects_ = selects_ || picks_candidates(node, graph);
    known[node.output] = node.as<Opaque>() == nullptr;
    if (known[node.output] && is_table(graph.type(node.output), batch)) {
      tables.push_back(node.output);
    }
  }
  std::vector<ValueId> outputs;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (!is_known(graph.outputs[i])) continue;
    known_outputs_.push_back(i);
    outputs.push_back(graph.outputs[i]);
  }
  for (size_t i = 0; i < known_outputs_.size() && quantized_; ++i) {
    if (const std::optional<ValueId> reals = reals_of_output(graph, outputs[i])) {
      outputs.push_back(*reals);
    }
  }
  if (selects_) outputs.insert(outputs.end(), tables.rbegin(), tables.rend());
  tail_ = subgraph(std::move(graph), ends, outputs);
  // Rounding is no part of a head's formulas, and it would saturate on random logits.
  for (Node& node : tail_.nodes) {
    if (node.is(UnaryFunction::fake_quantize)) node.op = Unary{};
  }
}

bool TailProber::is_half_precision() const {
  constexpr uint32_t bits_beyond_half = (1 << 13) - 1;
  return std::ranges::all_of(tail_.values, [](const Value& value) {
    if (!value.constant || value.type.dtype != DType::float32) return true;
    const auto numbers = value.constant->values<float>();
    return std::ranges::all_of(
        numbers, [](float x) { return (std::bit_cast<uint32_t>(x) & bits_beyond_half) == 0; });
  });
}

bool TailProber::has_tables() const {
  return std::ranges::any_of(tail_.outputs,
                             [&](ValueId id) { return is_table(tail_.type(id), batch_); });
}

std::vector<Tensor> TailProber::logits(float amplitude) const {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
  std::minstd_rand random;
  std::vector<Tensor> tensors;
  for (const ValueId id : tail_.inputs) {
    for (float& logit : tensors.emplace_back(tail_.type(id)).mutable_values<float>()) {
      const float uniform =
          2 * static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()) - 1;
      logit = amplitude * uniform * std::abs(uniform);
    }
  }
  return tensors;
}

Probe TailProber::dense(float amplitude) const {
  Probe probe{logits(amplitude), {}};
  probe.results = emulate(tail_, probe.inputs);
  for (Tensor& tensor : probe.inputs) tensor = last_item(tensor, batch_);
  for (Tensor& tensor : probe.results) tensor = last_item(tensor, batch_);
  return probe;
}

std::vector<Tensor> TailProber::final_outputs(std::span<const Tensor> logits) const {
  const auto& epilogue = model_.description.epilogue;

  std::vector<Tensor> inputs = this->logits(0);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int32_t item = 0; item < batch_; ++item) {
      const std::string_view bytes = logits[i].bytes();
      bytes.copy(inputs[i].mutable_view().as<char>() + item * bytes.size(), bytes.size());
    }
  }
  const std::vector<Tensor> results = emulate(tail_, inputs);
  std::vector<Tensor> outputs;
  outputs.reserve(model_.graph.outputs.size());
  for (const ValueId id : model_.graph.outputs) outputs.emplace_back(model_.graph.type(id));
  for (size_t i = 0; i < known_outputs_.size(); ++i) outputs[known_outputs_[i]] = results[i];
  if (epilogue) outputs = interpret(*epilogue, views_of(outputs));
  for (Tensor& output : outputs) output = last_item(output, batch_).converted(DType::float32);
  return outputs;
}

std::vector<ConstView> views_by_value(std::span<const ValueId> values,
                                      std::span<const Tensor> tensors) {
  std::vector<ConstView> views(*std::max_element(values.begin(), values.end()) + 1);
  for (size_t i = 0; i < values.size(); ++i) views[values[i]] = tensors[i].view();
  return views;
}

}  // namespace edgewise
