#include "data/coco_labels.h"

#include <cmath>
#include <numbers>

#include "base/reflect.h"

#include "decode/coco_text.h"

namespace edgewise {
namespace {

std::vector<double> coco_numbers(const Document& list, std::string_view key) {
  require(list.is<Document::List>(), "`", key, "` is not a list of numbers");
  return mapped(list.as<Document::List>(), coco_number);
}

void read_segmentation(const Document& segmentation, LabelledObject& object) {
  if (segmentation.is<Document::Map>()) {
    const auto [height, width] = read_field<std::array<int32_t, 2>>(segmentation, "size");
    require(std::min(width, height) > 0, "a mask has no size");
    const Document& counts = segmentation.at("counts");
    object.mask = counts.is<std::string>()
                      ? from_coco_text(counts.as<std::string>(), {width, height})
                      : Mask({width, height}, from_document<std::vector<int64_t>>(counts));
    return;
  }
  const auto& parts = segmentation.as<Document::List>();
  const bool is_flat = !parts.empty() && !parts.front().is<Document::List>();
  for (const Document& part : is_flat ? std::span(&segmentation, 1) : std::span(parts)) {
    Polygon outline = coco_numbers(part, "segmentation");
    require(outline.size() % 2 == 0, "a polygon has an odd count of numbers");
    if (!outline.empty()) object.outlines.push_back(std::move(outline));
  }
}

/// Of its `bbox`, which may have been dragged from any corner, or else around its shape.
std::array<double, 4> box_of(const std::vector<double>& bbox, const LabelledObject& object) {
  if (!bbox.empty()) {
    require(bbox.size() == 4, "`bbox` has ", counted(bbox.size(), "number"));
    return {bbox[0] + std::min(bbox[2], 0.0), bbox[1] + std::min(bbox[3], 0.0), std::abs(bbox[2]),
            std::abs(bbox[3])};
  }
  Polygon corners = object.mask ? corners_of(*object.mask) : Polygon();
  for (const Polygon& outline : object.outlines) {
    append(corners, outline);
  }
  require(!corners.empty(), "it has neither a `bbox` nor a `segmentation`");
  return box_around(corners);
}

/// CVAT gives a rotated box as it was before it was turned about its centre, clockwise in degrees.
std::optional<Polygon> rotated_outline(const Document& annotation, std::array<double, 4> box) {
  const Document* attributes = coco_field(annotation, "attributes");
  if (attributes == nullptr || !attributes->is<Document::Map>()) return std::nullopt;
  const Document* degrees = coco_field(*attributes, "rotation");
  if (degrees == nullptr || !(degrees->is<double>() || degrees->is<int64_t>()) ||
      degrees->number() == 0) {
    return std::nullopt;
  }
  const std::array values{box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3],
                          degrees->number() * std::numbers::pi / 180};
  RotatedBox turned{};
  std::copy(values.begin(), values.end(), turned.begin());
  return as_polygon(corners_of(turned));
}

}  // namespace

const Document* coco_field(const Document& entry, std::string_view key) {
  const Document* value = entry.find(key);
  return value != nullptr && !value->is<std::nullptr_t>() ? value : nullptr;
}

double coco_number(const Document& value) {
  if (value.is<bool>()) return value.as<bool>() ? 1 : 0;
  if (!value.is<std::string>()) return value.number();
  const std::optional<float> number = parse_float(value.as<std::string>());
  require(number.has_value(), "`", value.as<std::string>().substr(0, 40), "` is not a number");
  return *number;
}

LabelledObject coco_object(const Document& annotation, const ObjectParts& parts) {
  const auto numbers = [&](std::string_view key) {
    const Document* list = coco_field(annotation, key);
    return list != nullptr ? coco_numbers(*list, key) : std::vector<double>();
  };
  LabelledObject object;
  const std::vector<double> bbox = numbers("bbox");
  const bool needs_shape = parts.masks || parts.angle;
  if (const Document* segmentation = coco_field(annotation, "segmentation");
      segmentation != nullptr && (needs_shape || bbox.empty())) {
    read_segmentation(*segmentation, object);
  }
  object.box = box_of(bbox, object);
  if (!needs_shape) object = {.box = object.box};
  if (const std::optional<Polygon> outline = rotated_outline(annotation, object.box)) {
    object.box = box_around(*outline);
    if (parts.angle) object.outlines = {*outline};
  }
  if (const Document* crowd = coco_field(annotation, "iscrowd")) {
    object.crowd = coco_number(*crowd) != 0;
  }
  if (!parts.keypoints) return object;
  if (const Document* area = coco_field(annotation, "area")) object.area = coco_number(*area);
  const std::vector<double> values = numbers("keypoints");
  require(values.empty() || std::ssize(values) == int64_t{3} * *parts.keypoints, "an object has ",
          values.size() / 3, " keypoints, and the model ", *parts.keypoints);
  for (size_t at = 0; at < values.size(); at += 3) {
    object.keypoints.push_back({values[at], values[at + 1], values[at + 2]});
  }
  return object;
}

}  // namespace edgewise
