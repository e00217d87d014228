#include "ir/model.h"

#include <utility>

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

int32_t Description::class_scores() const {
  return classes() == 2 && outputs[0].shape.product() == batch() ? 1 : classes();
}

std::string Description::label(int32_t class_index) const {
  return class_index < std::ssize(class_names) ? class_names[class_index] : cat(class_index);
}

int32_t Description::batch() const {
  if (detector) return detector->batch;
  return views && views->independent ? views->count : 1;
}

bool Description::selects_results() const {
  return epilogue || (detector && detector->selection.tail != Tail::dense);
}

size_t Description::source_index(size_t index) const {
  for (const DroppedOutput& dropped : dropped_outputs) {
    if (std::cmp_less_equal(dropped.index, index)) ++index;
  }
  return index;
}

std::string Model::head_name(size_t index) const {
  const ValueId id = graph.heads[index];
  std::string name = graph.values[id].name;
  // A compiled graph's heads are copies, in float.
  for (const Node* node = graph.producer(id); name.empty() && node != nullptr;
       node = graph.producer(node->inputs[0])) {
    name = graph.values[node->inputs[0]].name;
  }
  return name.empty() && index < description.cut.size() ? description.cut[index].tensor : name;
}

Shape Model::head_shape(size_t index) const {
  const Shape& shape = graph.shape(graph.heads[index]);
  return shape.rank() == 4 ? as_nchw(shape, graph.layout) : shape;
}

void verify(const Model& model) {
  const auto& [description, graph] = model;
  verify(graph);
  verify_ports(description.inputs, graph, graph.inputs);
  if (const auto& epilogue = description.epilogue) {
    require(epilogue->inputs.size() == graph.outputs.size() &&
                epilogue->body.outputs.size() == description.outputs.size() &&
                !description.classifier && !(description.views && description.views->independent),
            "the epilogue does not fit the graph");
  } else {
    verify_ports(description.outputs, graph, graph.outputs);
  }
  require(description.batch() > 0, "a batch has no items");
  if (description.views && description.views->independent) {
    for (const Port& port : description.outputs) one_of(description.batch(), port.shape);
  }
  if (description.detector) {
    std::vector<Shape> shapes;
    for (const Type& head : graph.types(graph.heads)) {
      require(head.is_real(), "a head tensor does not hold real numbers");
      shapes.push_back(one_of(description.batch(), head.shape));
    }
    check_heads(*description.detector, shapes, graph.layout);
  }
  if (description.classifier) {
    require(graph.outputs.size() == 1 &&
                (graph.type(graph.outputs[0]).is_real() || description.outputs[0].levels) &&
                graph.type(graph.outputs[0]).elements() ==
                    int64_t{description.class_scores()} * description.batch(),
            "the output does not hold one score for each class");
  }
}

}  // namespace edgewise
