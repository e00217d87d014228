#include "compile/compile.h"
#include "data/sample_checks.h"
#include "data/wrong_scale.h"
#include "formats/onnx/file.h"
#include "pipeline/run_guard.h"

namespace edgewise {
namespace {

struct NormStatistics {
  std::string node;
  std::string tensor;
  Tensor variances;
};

std::optional<NormStatistics> first_batch_norm(const SourceFiles& source) {
  constexpr std::string_view op_type = "BatchNormalization";
  if (source.format != format_named("onnx") || source.model.find(op_type) == std::string::npos) {
    return {};
  }
  onnx_format::File file = onnx_format::parse_file(
      source.model,
      [&](const std::string& name) -> std::string_view { return source.external.at(name); });
  for (const onnx_format::FileNode& node : file.body.nodes) {
    if (const auto value = node.attributes.find("value");
        node.op_type == "Constant" && value != node.attributes.end() &&
        std::holds_alternative<Tensor>(value->second)) {
      file.initializers[node.outputs.at(0)] = std::get<Tensor>(value->second);
    }
    if (node.op_type != op_type) continue;
    const std::optional<Tensor>& variances = file.initializers[node.inputs.at(4)];
    if (!variances) return {};
    return NormStatistics{node.name, node.inputs[0], variances->converted(DType::float32)};
  }
  return {};
}

/// For each channel of a map, its deviation on the samples.
std::vector<double> deviations_of(const Graph& graph, const SampleSet& samples, int threads) {
  const runtime::Engine engine(compile(graph));
  runtime::Context context(engine, threads);
  const auto [batch, channels, height, width] = graph.shape(graph.outputs[0]).as<4>();
  std::vector<double> sums(channels);
  std::vector<double> squares(channels);
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample sample = samples.load(index);
    const std::vector<ConstView> inputs = views_of(sample.inputs);
    context.run(inputs);
    const auto* values = context.result(engine.graph().outputs[0]).as<float>();
    for (int64_t plane = 0; plane < batch * channels; ++plane) {
      for (const double x : std::span(values + plane * height * width, height * width)) {
        sums[plane % channels] += x;
        squares[plane % channels] += x * x;
      }
    }
  }
  const auto count =
      static_cast<double>(batch * height * width * static_cast<int64_t>(samples.size()));
  for (int64_t c = 0; c < channels; ++c) {
    squares[c] = std::sqrt(std::max(squares[c] / count - std::pow(sums[c] / count, 2), 0.0));
  }
  return squares;
}

}  // namespace

void check_batch_norm(const ModelFile& file, const SampleSet& samples, Trust trust, int threads,
                      Reporter& reporter) {
  const std::optional<NormStatistics> norm = first_batch_norm(file.source());
  if (!norm) return;
  const Model source = file.at(Stage::source);
  const std::vector<Value>& values = source.graph.values;
  const auto value = std::ranges::find(values, norm->tensor, &Value::name);
  const std::span variances = norm->variances.values<float>();
  // A layer that was never trained has variances of 1.
  if (!takes_float_images(source) || value == values.end() || value->type.shape.rank() != 4 ||
      value->type.shape[1] != std::ssize(variances) ||
      std::ranges::all_of(variances, [](float variance) { return variance == 1; })) {
    return;
  }
  const Graph first_layers = subgraph(source.graph, source.graph.inputs,
                                      std::array{static_cast<ValueId>(value - values.begin())});
  if (has_undefined(first_layers)) return;
  const std::vector<double> seen = deviations_of(first_layers, samples.spread(8), threads);
  std::vector<double> ratios;
  for (size_t c = 0; c < seen.size(); ++c) {
    if (variances[c] > 1e-12F && seen[c] > 0) ratios.push_back(seen[c] / std::sqrt(variances[c]));
  }
  if (ratios.empty()) return;
  std::ranges::sort(ratios);
  const double ratio = ratios[ratios.size() / 2];
  // Scenes differ in contrast by far less, and the usual slips are factors of 57 to 255.
  constexpr double far = 24;
  if (ratio < far && ratio > 1 / far) return;
  const std::string evidence =
      cat("its first BatchNorm sees ", fixed_text(ratio, ratio > 1 ? 0 : 3),
          " times the standard deviation that it saw in training");
  const Error fault = wrong_scale(source.description.inputs[0], samples, evidence, ratio > 1);
  refuse_samples(norm->node.empty() ? fault : fault.at_node(norm->node), trust, reporter);
}

}  // namespace edgewise
