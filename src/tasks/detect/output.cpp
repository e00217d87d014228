#include "tasks/detect/task.h"

namespace edgewise {
namespace {

Document keypoint_json(const Keypoint& point) {
  std::vector values{point.position[0], point.position[1]};
  if (point.visibility) values.push_back(*point.visibility);
  return to_document(values);
}

Document mask_json(const Mask& mask) {
  Document json;
  put(json, "size", std::array{mask.size().height, mask.size().width});
  put(json, "counts", to_coco_text(mask));
  return json;
}

}  // namespace

DecodeOptions Detecting::decoding(DecodeOptions flags, const Description& model) const {
  refuse_flag(flags.iou_threshold && detector_of(model).selection.tail == Tail::topk,
              "--iou-threshold", "this model keeps its best scores and suppresses nothing");
  return flags;
}

Document Detecting::describe(const Description& model) const {
  const Detector& detector = detector_of(model);
  Document json;
  put(json, "task", detector.task);
  put(json, "classes", detector.classes);
  put(json, "strides", detector.strides);
  put(json, "anchors", detector.anchors);
  put(json, "box_coding", detector.box_coding);
  put(json, "reg_max", detector.reg_max);
  const auto put_if_set = [&](std::string_view name, const auto& value) {
    if (value) put(json, name, value);
  };
  put_if_set("masks", detector.masks);
  put_if_set("keypoints", detector.keypoints);
  put_if_set("variances", detector.variances);
  if (detector.selection.tail != Tail::dense) put(json, "tail", detector.selection.tail);
  put_if_set("score_threshold", detector.selection.score_threshold);
  put_if_set("iou_threshold", detector.selection.iou_threshold);
  put_if_set("max_detections", detector.selection.max_detections);
  return json;
}

std::string Detecting::summary(const Description& model) const {
  const Detector& detector = detector_of(model);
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

void Detecting::put_findings(Document& json, const Findings& findings,
                             const Description& model) const {
  put(json, "detections", mapped(findings.detections, [&](const Detection& found) {
        Document entry = class_json(found.class_index, found.score, model);
        put(entry, "box", found.box);
        if (found.mask) put(entry, "mask", mask_json(*found.mask));
        if (found.rotated_box) put(entry, "rotated_box", found.rotated_box);
        if (!found.keypoints.empty()) {
          put(entry, "keypoints", mapped(found.keypoints, keypoint_json));
        }
        return entry;
      }));
}

Table Detecting::table(const std::string& sample, const Findings& findings,
                       const Description& model) const {
  Table table{cat(sample, ": ", counted(findings.detections.size(), "detection")),
              {{"label", "score", "left", "top", "right", "bottom"}}};
  if (detector_of(model).angle) table.rows[0].emplace_back("centre, size, radians");
  for (const Detection& found : findings.detections) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {model.label(found.class_index), fixed_text(found.score, 2)};
    for (const float coordinate : found.box) row.push_back(fixed_text(coordinate, 1));
    if (!found.rotated_box) continue;
    const auto [x, y, width, height, angle] = *found.rotated_box;
    row.push_back(cat(fixed_text(x, 1), ",", fixed_text(y, 1), " ", fixed_text(width, 1), "x",
                      fixed_text(height, 1), " ", fixed_text(angle, 3)));
  }
  return table;
}

std::string Detecting::caption(const Findings& findings, const Description& model) const {
  std::map<int32_t, int> counts;
  for (const Detection& found : findings.detections) ++counts[found.class_index];
  return join(mapped(counts, [&](const auto& entry) {
    return cat(entry.second, " × ", model.label(entry.first));
  }));
}

void Detecting::draw(Painter& painter, const Findings& findings) const {
  for (const Detection& found : findings.detections) {
    if (found.mask) painter.tint(*found.mask, found.class_index);
  }
  // The best ends up on top.
  for (size_t index = findings.detections.size(); index-- > 0;) {
    const Detection& found = findings.detections[index];
    const auto [left, top, right, bottom] = found.box;
    const std::array<Point, 4> upright{
        {{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
    painter.outline(found.rotated_box ? corners_of(*found.rotated_box) : upright, found.class_index,
                    found.rotated_box.has_value());
    painter.caption(found.class_index, found.score, upright[0], true);
    for (const auto& [position, visibility] : found.keypoints) {
      if (visibility.value_or(1) >= 0.5F) painter.dot(position, found.class_index);
    }
  }
}

}  // namespace edgewise
