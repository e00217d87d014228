#include "quantize/node_runner.h"

#include "base/aligned_buffer.h"
#include "kernels/dispatch.h"

namespace edgewise {

NodeRunner::NodeRunner(const Graph& graph, const Node& node) : graph_(&graph), node_(&node) {
  if (node.as<Reshape>() == nullptr && graph.type(node.output).elements() > 0) {
    step_ = runtime::make_step({graph, node, kernels::selected_kernels()});
  }
}

Tensor NodeRunner::operator()(FunctionRef<Tensor(ValueId)> computed) const {
  std::vector<Tensor> inputs;
  inputs.reserve(node_->inputs.size());
  for (const ValueId id : node_->inputs) {
    inputs.push_back(graph_->constant(id) != nullptr ? *graph_->constant(id) : computed(id));
  }
  const Type& type = graph_->type(node_->output);
  if (node_->as<Reshape>() != nullptr) return inputs[0].reshaped(type.shape);
  Tensor output(type);
  if (step_) {
    ThreadPool alone(1);
    const AlignedBuffer scratch(step_->scratch_bytes());
    step_->run({views_of(inputs), output.mutable_view(), alone, scratch.data(), 0});
  }
  return output;
}

Graph without_tail(Graph graph) {
  while (!graph.nodes.empty() && graph.device(graph.nodes.back()) == Device::host) {
    graph.nodes.pop_back();
  }
  graph.outputs.clear();
  graph.heads.clear();
  return graph;
}

std::vector<const Node*> counterparts(const Graph& real, const Graph& quantized) {
  std::vector<const Node*> found;
  auto next = quantized.nodes.begin();
  for (const Node& node : real.nodes) {
    // Quantization only adds the conversions before a float product.
    while (next != quantized.nodes.end() && next->is(UnaryFunction::identity) &&
           !node.is(UnaryFunction::identity)) {
      ++next;
    }
    require(next != quantized.nodes.end() && next->op.index() == node.op.index() &&
                quantized.shape(next->output) == real.shape(node.output),
            "the quantized stage does not match the float one");
    found.push_back(&*next++);
  }
  return found;
}

}  // namespace edgewise
