#include "ir/model.h"

namespace edgewise {
namespace {

void verify_ports(const std::vector<Port>& ports, const Graph& graph,
                  const std::vector<ValueId>& ids) {
  require(ports.size() == ids.size(), "the graph and its description differ in inputs or outputs");
  for (size_t i = 0; i < ports.size(); ++i) {
    require(ports[i].shape == graph.shape(ids[i]), "`", ports[i].name,
            "` is described with the wrong shape");
    check_port(ports[i]);
  }
}

}  // namespace

int32_t Description::classes() const {
  if (detector) return detector->classes;
  return classifier ? classifier->classes : 0;
}

std::string Description::label(int32_t class_index) const {
  return class_index < std::ssize(class_names) ? class_names[class_index] : cat(class_index);
}

void verify(const Model& model) {
  const auto& [description, graph] = model;
  verify(graph);
  verify_ports(description.inputs, graph, graph.inputs);
  verify_ports(description.outputs, graph, graph.outputs);
  if (description.detector) {
    std::vector<Shape> shapes;
    for (const Type& head : graph.types(graph.heads)) {
      require(head.is_real() && head.shape.rank() == 4,
              "a head tensor is not a map of real numbers");
      shapes.push_back(as_nchw(head.shape, graph.layout));
    }
    check_heads(*description.detector, shapes);
  }
  if (description.classifier) {
    require(graph.outputs.size() == 1 && graph.type(graph.outputs[0]).is_real() &&
                graph.type(graph.outputs[0]).elements() == description.classifier->classes,
            "the output does not hold one score for each class");
  }
}

}  // namespace edgewise
