#include "pipeline/sizes.h"

#include "compile/compile.h"
#include "passes/passes.h"
#include "pipeline/parse.h"
#include "quantize/fusion.h"
#include "quantize/kept_scales.h"
#include "quantize/resize.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_on_size(const Description& size, std::string_view cause) {
  throw Error("input-mismatch"_code,
              cat("at ", join(mapped(size.inputs, &Port::shape), " and "),
                  " the model cannot share the weights of its largest size: ", cause),
              "convert that size on its own");
}

}  // namespace

void add_smaller_sizes(Archive& archive, const Path& path, GivenInputs given,
                       std::span<const InputShapes> sizes, const ParseFlags& flags) {
  Description& largest = archive.description;
  archive.smaller.clear();
  for (const InputShapes& shapes : sizes) {
    Reporter already_reported;
    given.shapes = shapes;
    const Description& own =
        archive.smaller
            .emplace_back(parse_source(archive.source, path, given, flags, already_reported))
            .description;
    if (own.classes() != largest.classes() || own.outputs.size() != largest.outputs.size()) {
      fail_on_size(own, "its results are of another kind");
    }
    for (size_t index = 0; index < own.inputs.size(); ++index) {
      Port& port = largest.inputs[index];
      if (own.inputs[index].shape == port.shape) continue;
      if (port.is_supplied() || port.items > 1 || own.inputs[index].layout != port.layout) {
        fail_on_size(own, "a state, a batch and the channels must keep their size");
      }
      port.smaller_shapes.push_back(own.inputs[index].shape);
    }
  }
}

std::vector<Model> smaller_sizes_at(const ModelFile& file, Stage stage) {
  std::vector<Model> models = file.smaller();
  if (models.empty() || stage <= Stage::parsed || file.kind() == FileKind::compiled) return models;
  const Stage last = std::min(stage, file.last_stage());
  const Graph real = lower_to_convolutions(file.at(Stage::parsed).graph);
  for (auto& [description, graph] : models) {
    graph = lower_to_convolutions(graph);
    try {
      if (Reporter unheard; has_own_scales(graph)) {
        if (stage >= Stage::quantized) graph = keep_scales(graph, unheard);
      } else if (last > Stage::parsed) {
        const Graph made = file.at(last).graph;
        const bool has_gains = std::ranges::any_of(made.nodes, &Node::as<Gain>);
        graph = has_gains ? with_shapes_of(made, with_gains(real, {}), with_gains(graph, {}))
                          : with_shapes_of(made, real, graph);
      }
    } catch (const Invalid& cause) {
      fail_on_size(description, cause.what());
    }
    if (stage == Stage::compiled) graph = file.compiled(std::move(graph));
  }
  return models;
}

}  // namespace edgewise
