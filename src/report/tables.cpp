#include "report/tables.h"
#include "tasks/list.h"

namespace edgewise {

std::vector<Table> describe(const Description& description) {
  Table inputs{"Inputs", {{"name", "shape", "type", "preprocessing"}}};
  for (const Port& port : description.inputs) {
    const std::string unknown = port.layout ? "unknown" : "not an image";
    inputs.rows.push_back(
        {port.name, cat(port.shape), port.dtype,
         cat(port.preprocessing ? port.preprocessing->flags() : unknown,
             port.camera ? " " + port.camera->flags() : "",
             port.in_graph ? "; then in the graph, " + port.in_graph->text() : "")});
  }
  Table outputs{"Outputs", {{"name", "shape", "type"}}};
  for (const Port& port : description.outputs) {
    outputs.rows.push_back({port.name, cat(port.varies ? "up to " : "", port.shape), port.dtype});
  }
  if (description.cut.empty()) return {inputs, outputs};

  Table cut{"Cut (the tail after it runs on the host, in float)",
            {{"node", "shape", "role", "stride"}}};
  for (const CutPoint& point : description.cut) {
    cut.rows.push_back(
        {point.node, cat(point.shape), cat(point.role), point.stride ? cat(*point.stride) : "-"});
  }
  return {inputs, outputs, cut};
}

std::string summarize(const Description& description) {
  return join(
      mapped(tasks_of(description), [&](const Task* task) { return task->summary(description); }),
      " and a ");
}

}  // namespace edgewise
