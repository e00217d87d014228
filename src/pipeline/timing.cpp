#include "pipeline/timing.h"

namespace edgewise {
namespace {

std::string label_of(const runtime::Launch& launch) {
  std::vector<std::string> labels;
  for (const Node* node : launch.nodes()) {
    if (node->as<Gain>() == nullptr || node == launch.node) {
      labels.push_back(operator_label(node->op));
    }
  }
  return join(labels, "+");
}

}  // namespace

std::vector<LayerTime> profile_layers(const runtime::Engine& engine, const Sample& sample,
                                      int threads, int runs,
                                      const std::optional<runtime::Peak>& peak) {
  runtime::Context context(engine, threads);
  std::vector<std::vector<double>> times(engine.launches().size());
  for (int run = 0; run < runs; ++run) {
    Clock::time_point start = Clock::now();
    context.run_stepwise(views_of(sample.inputs), [&](size_t launch) {
      times[launch].push_back(milliseconds_since(start));
      start = Clock::now();
    });
  }
  const Graph& graph = engine.graph();
  std::vector<LayerTime> layers;
  for (const runtime::Launch& launch : engine.launches()) {
    const Node& node = *launch.node;
    int64_t macs = 0;
    for (const Node* own : launch.nodes()) {
      macs += count_macs(own->op, graph.types(own->inputs), graph.type(own->output));
    }
    const double ms = summarize(times[layers.size()]).median;
    layers.push_back({node.origin.sources.empty() ? "" : node.origin.sources.front(),
                      label_of(launch),
                      graph.shape((launch.parts.empty() ? node : *launch.parts.back().node).output),
                      macs, ms, std::string(engine.kernel_of(layers.size()))});
    if (!peak || macs == 0) continue;
    const double most = graph.type(node.inputs[0]).is_quantized() ? peak->int8 : peak->float32;
    layers.back().peak_share = static_cast<double>(macs) / ms / 1e6 / most / threads;
  }
  return layers;
}

}  // namespace edgewise
