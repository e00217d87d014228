#include <map>
#include "base/reflect.h"
#include "decode/coco_text.h"
#include "decode/decoder.h"

namespace edgewise {
namespace {

Document class_json(int32_t class_index, float score, Labels labels) {
  Document json;
  put(json, "class", class_index);
  put(json, "label", labels(class_index));
  put(json, "score", score);
  return json;
}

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

void Detector::put_findings(Document& json, const Findings& findings, Labels labels) {
  put(json, "detections", mapped(findings.detections, [&](const Detection& found) {
        Document entry = class_json(found.class_index, found.score, labels);
        put(entry, "box", found.box);
        if (found.track) {
          put(entry, "track", found.track);
          put(entry, "smooth_box", found.smooth_box);
        }
        if (found.polygon) put(entry, "polygon", found.polygon);
        if (found.mask) put(entry, "mask", mask_json(*found.mask));
        if (found.rotated_box) put(entry, "rotated_box", found.rotated_box);
        if (!found.keypoints.empty()) {
          put(entry, "keypoints", mapped(found.keypoints, keypoint_json));
        }
        if (found.then) put(entry, "then", found.then->entry);
        return entry;
      }));
}

std::string Detector::caption(const Findings& findings, Labels labels) {
  std::map<int32_t, int> counts;
  for (const Detection& found : findings.detections) ++counts[found.class_index];
  return join(mapped(
      counts, [&](const auto& entry) { return cat(entry.second, " × ", labels(entry.first)); }));
}

void Detector::draw(Painter& painter, const Findings& findings) {
  for (const Detection& found : findings.detections) {
    if (found.mask) painter.tint(*found.mask, found.class_index);
  }
  // The best ends up on top.
  for (size_t index = findings.detections.size(); index-- > 0;) {
    const Detection& found = findings.detections[index];
    const Quad upright = corners_of(found.box);
    painter.outline(found.rotated_box ? corners_of(*found.rotated_box) : upright,
                    found.class_index);
    painter.caption(found.class_index, found.score, found.track, upright[0], true);
    if (found.then) painter.write(found.then->caption, found.class_index, upright[3], true);
    for (const auto& [position, visibility] : found.keypoints) {
      if (visibility.value_or(1) >= 0.5F) painter.dot(position, found.class_index);
    }
  }
}

void Classifier::put_findings(Document& json, const Findings& findings, Labels labels) {
  put(json, "classes", mapped(findings.classes, [&](const RankedClass& found) {
        return class_json(found.class_index, found.score, labels);
      }));
}

std::string Classifier::caption(const Findings& findings, Labels labels) {
  if (findings.classes.empty()) return {};
  return cat(labels(findings.classes[0].class_index), " ",
             fixed_text(findings.classes[0].score, 2));
}

void Classifier::draw(Painter& painter, const Findings& findings) {
  int64_t y = 0;
  for (const auto& [class_index, score] : findings.classes) {
    y = painter.caption(class_index, score, {}, {0, static_cast<float>(y)}, false);
  }
}

}  // namespace edgewise
