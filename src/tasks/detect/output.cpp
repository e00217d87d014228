#include "tasks/detect/task.h"

namespace edgewise {

DecodeOptions Detecting::decoding(DecodeOptions flags, const Description& model) const {
  refuse_flag(flags.iou_threshold && detector_of(model).selection.tail == Tail::topk,
              "--iou-threshold", "this model keeps its best scores and suppresses nothing");
  refuse_flag(flags.iou_threshold && detector_of(model).listing, "--iou-threshold",
              "the graph's own selection is run as it is");
  return flags;
}

Document Detecting::describe(const Description& model) const {
  const Detector& detector = detector_of(model);
  Document json;
  put(json, "task", detector.task);
  put(json, "classes", detector.classes);
  put(json, "strides", detector.format ? std::vector<int32_t>() : detector.strides);
  put(json, "anchors", detector.anchors);
  put(json, "box_coding", detector.box_coding);
  put(json, "reg_max", detector.reg_max);
  const auto put_if_set = [&](std::string_view name, const auto& value) {
    if (value) put(json, name, value);
  };
  put_if_set("masks", detector.masks);
  if (const auto& points = detector.keypoints) {
    Document::Map fields = to_document(*points).as<Document::Map>();
    if (!points->in_anchors) fields.pop_back();
    put(json, "keypoints", Document(fields));
  }
  put_if_set("variances", detector.variances);
  if (detector.selection.tail != Tail::dense) put(json, "tail", detector.selection.tail);
  put_if_set("score_threshold", detector.selection.score_threshold);
  put_if_set("iou_threshold", detector.selection.iou_threshold);
  put_if_set("max_detections", detector.selection.max_detections);
  return json;
}

std::string Detecting::summary(const Description& model) const {
  const Detector& detector = detector_of(model);
  if (detector.format) {
    return cat("detector with ", counted(detector.classes, "class"), " and a table of ",
               counted(detector.grids[0].width, "candidate"));
  }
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
  return cat("detector with ", counted(detector.classes, "class"), ", ", extra, "strides ",
             detector.strides, " and ", boxes);
}

Table Detecting::table(const std::string& sample, const Findings& findings,
                       const Description& model) const {
  Table table{cat(sample, ": ", counted(findings.detections.size(), "detection")),
              {{"label", "score", "left", "top", "right", "bottom"}}};
  if (detector_of(model).angle) table.rows[0].emplace_back("centre, size, radians");
  const bool is_tracked = !findings.detections.empty() && findings.detections[0].track;
  if (!findings.detections.empty() && findings.detections[0].then) {
    table.rows[0].emplace_back("then");
  }
  if (is_tracked) table.rows[0].emplace(table.rows[0].begin(), "track");
  for (const Detection& found : findings.detections) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {model.label(found.class_index), fixed_text(found.score, 2)};
    if (is_tracked) row.insert(row.begin(), cat(found.track.value()));
    for (const float coordinate : found.box) row.push_back(fixed_text(coordinate, 1));
    if (found.rotated_box) {
      const auto [x, y, width, height, angle] = *found.rotated_box;
      row.push_back(cat(fixed_text(x, 1), ",", fixed_text(y, 1), " ", fixed_text(width, 1), "x",
                        fixed_text(height, 1), " ", fixed_text(angle, 3)));
    }
    if (found.then) row.push_back(found.then->caption.empty() ? "see --json" : found.then->caption);
  }
  return table;
}

}  // namespace edgewise
