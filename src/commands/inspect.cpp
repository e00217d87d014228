#include "commands/inspect.h"

#include "pipeline/runner.h"

namespace edgewise {

Inspection inspect_model(const ModelOptions& options, Reporter& reporter) {
  const ModelFile file(options, reporter);
  const Graph graph = file.at(file.last_stage()).graph;
  Inspection result{
      file.kind() == FileKind::source ? file.source().format->name : name_of(file.kind()),
      file.last_stage(),
      file.description(),
      summarize_segments(file.placed()),
      {},
      cost_of(graph)};
  for (const Node& node : graph.nodes) ++result.operators[operator_label(node.op)];

  if (const auto& epilogue = file.description().epilogue) {
    for (const auto& node : epilogue->body.nodes) ++result.operators[node.op_type];
  }
  const Runner runner(file, Stage::compiled);
  const Graph& compiled = runner.model().graph;
  for (const ValueId id : compiled.inputs) result.input_bytes += compiled.type(id).bytes();
  for (const ValueId id : compiled.outputs) result.output_bytes += compiled.type(id).bytes();
  result.arena_bytes = runner.engine()->arena_bytes();
  return result;
}

}  // namespace edgewise
