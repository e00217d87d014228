#include "targets/shared_scales.h"

#include <cmath>

#include "compile/compile.h"
#include "data/noise.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

/// The smaller part is then left with three bits.
constexpr float least_ratio = 32;
constexpr size_t most_samples = 4;

bool is_on_npu(const Verdict& verdict, const Node& node) {
  return verdict.target.chip != nullptr &&
         std::ranges::any_of(verdict.places, [&](const NodePlace& place) {
           return place.device == Device::npu && place.node == node.origin.sources.back();
         });
}

/// Whether the value is in units of its own, as pixels and probabilities are and features are not.
bool has_units(const Graph& graph, const Dataflow& flow, ValueId id) {
  const Node* node = flow.computing_producer(id);
  if (node == nullptr) return true;
  const auto is_constant = [&](ValueId input) { return graph.constant(input) != nullptr; };
  return node->is(UnaryFunction::sigmoid) || node->is(UnaryFunction::exp) ||
         node->as<Softmax>() != nullptr ||
         (node->as<Binary>() != nullptr && !node->is(BinaryFunction::prelu) &&
          std::ranges::any_of(node->inputs, is_constant));
}

/// The largest magnitude of each of `values`. Empty if they cannot be computed.
std::vector<float> magnitudes(const Model& model, std::span<const ValueId> values,
                              const SampleSet* samples) {
  const Graph part = subgraph(model.graph, model.graph.inputs, values);
  if (has_undefined(part)) return {};
  const runtime::Engine engine(compile(part));
  runtime::Context context(engine, 1);
  std::vector<float> largest(values.size());
  const size_t count = samples != nullptr ? std::min(samples->size(), most_samples) : 1;
  for (size_t index = 0; index < count; ++index) {
    const Sample sample = samples != nullptr ? samples->load(index) : noise_for(model);
    const std::vector<ConstView> inputs = views_of(sample.inputs);
    try {
      context.run(inputs);
    } catch (const Invalid&) {
      return {};  // Noise is no valid input for a model that reads indices.
    }
    for (size_t i = 0; i < values.size(); ++i) {
      const ConstView result = context.result(engine.graph().outputs[i]);
      for (const float x : std::span(result.as<float>(), result.elements())) {
        if (std::isfinite(x)) largest[i] = std::max(largest[i], std::abs(x));
      }
    }
  }
  return largest;
}

std::optional<Violation> judged(const Node& node, std::vector<float> parts) {
  std::erase(parts, 0.0F);
  const auto [low, high] = std::minmax_element(parts.begin(), parts.end());
  if (parts.empty() || *high < *low * least_ratio) return std::nullopt;
  const auto rounded = [](float x) {
    return fixed_text(x, std::clamp(1 - static_cast<int>(std::floor(std::log10(x))), 0, 9));
  };
  return Violation{std::string("shared-scale"_code),
                   std::string("shared-scale"_code),
                   {},
                   false,
                   Outcome::kept,
                   node.origin.sources,
                   "a concatenation's inputs have similar ranges, as they share one 8-bit scale",
                   cat("one reaches ", rounded(*high), " and another only ", rounded(*low),
                       ", with a step of about ", rounded(*high / UINT8_MAX), " for both"),
                   "end the network before it, or take it off the NPU with --run-on-cpu"};
}

}  // namespace

void find_shared_scales(const Model& parsed, const SampleSet* samples,
                        std::span<Verdict> verdicts) {
  const Graph& graph = parsed.graph;
  const Dataflow flow(graph);
  std::vector<const Node*> joins;
  std::vector<ValueId> parts;
  for (const Node& node : graph.nodes) {
    const auto is_odd = [&](ValueId id) {
      return graph.constant(id) == nullptr && has_units(graph, flow, id);
    };
    if (node.as<Concat>() == nullptr || graph.type(node.output).dtype != DType::float32 ||
        (samples == nullptr && std::ranges::none_of(node.inputs, is_odd)) ||
        std::ranges::none_of(verdicts,
                             [&](const Verdict& verdict) { return is_on_npu(verdict, node); })) {
      continue;
    }
    joins.push_back(&node);
    append(parts, node.inputs);
  }
  const std::vector<float> largest =
      joins.empty() ? std::vector<float>{} : magnitudes(parsed, parts, samples);
  if (largest.empty()) return;
  auto next = largest.begin();
  for (const Node* node : joins) {
    const std::optional<Violation> found = judged(*node, {next, next + std::ssize(node->inputs)});
    next += std::ssize(node->inputs);
    for (Verdict& verdict : verdicts) {
      if (found && is_on_npu(verdict, *node)) verdict.violations.push_back(*found);
    }
  }
}

}  // namespace edgewise
