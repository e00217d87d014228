#include "report/tables.h"

namespace edgewise {

std::vector<Table> describe(const Description& description) {
  Table inputs{"Inputs", {{"name", "shape", "type", "preprocessing"}}};
  for (const Port& port : description.inputs) {
    const std::string unknown = port.layout ? "unknown" : "not a picture";
    inputs.rows.push_back(
        {port.name, cat(port.shape), port.dtype,
         cat(port.recipe ? port.recipe->flags() : unknown,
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
  const std::string classes = counted(description.classes(), "class");
  if (!description.detector) return description.classifier ? cat("classifier with ", classes) : "";
  const Detector& detector = *description.detector;
  std::string boxes = cat(detector.box_coding, " boxes");
  if (detector.box_coding == BoxCoding::dfl) {
    boxes = cat("DFL boxes of ", *detector.reg_max, " bins");
  }
  if (detector.anchors) {
    boxes =
        cat(detector.box_coding == BoxCoding::prior ? "priors " : "anchors ", *detector.anchors);
  }
  std::string extra;
  if (detector.masks) extra = cat(counted(*detector.masks, "mask"), ", ");
  if (detector.keypoints) extra = cat(counted(detector.keypoints->count, "keypoint"), ", ");
  if (detector.angle) extra = "angles, ";
  return cat("detector with ", classes, ", ", extra, "strides ", detector.strides, " and ", boxes);
}

}  // namespace edgewise
