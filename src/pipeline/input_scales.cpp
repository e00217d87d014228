#include "pipeline/input_scales.h"

#include "data/preprocessing_flags.h"

namespace edgewise {

std::optional<float> span_held(const Graph& graph, size_t input) {
  const Dataflow flow(graph);
  ValueId id = graph.inputs[input];
  while (!graph.type(id).is_quantized()) {
    if (flow.consumers(id).empty()) return std::nullopt;
    const Node& reader = *flow.consumers(id).front();
    if (reader.is(UnaryFunction::fake_quantize)) return UINT8_MAX * reader.as<Unary>()->alpha;
    if (!traits_of(reader.op).moves_data && !reader.is(UnaryFunction::identity)) {
      return std::nullopt;
    }
    id = reader.output;
  }
  if (graph.type(id).dtype != DType::uint8) return std::nullopt;
  return UINT8_MAX * graph.type(id).quantization.value().scale();
}

std::optional<Error> misfit_with_scales(std::span<const Port> inputs,
                                        std::span<const Port> calibrated, const Graph& graph) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = inputs[i];
    if (!port.preprocessing || !graph.type(graph.inputs[i]).is_real()) continue;
    const auto [low, high] = port.preprocessing->range();
    const std::string cause = cat("images would become ", low, " to ", high, " for `", port.name,
                                  "`, but the model was calibrated for ");
    if (i < calibrated.size() && calibrated[i].preprocessing) {
      const Preprocessing& old = calibrated[i].preprocessing.value();
      if (old.range() == port.preprocessing->range() || normalize_alike(old, *port.preprocessing)) {
        continue;
      }
      return Error("recipe-replaced"_code, cause + old.flags(),
                   "leave that as it is, or convert the model again with --calib and the new "
                   "preprocessing");
    }
    const std::optional<float> held = span_held(graph, i);
    if (held && std::max(*held, high - low) > far_out_of_scale * std::min(*held, high - low)) {
      return Error("recipe-invalid"_code, cat(cause, "values that span ", *held),
                   "give the --mean and --std used in calibration, or calibrate it again");
    }
  }
  return std::nullopt;
}

}  // namespace edgewise
