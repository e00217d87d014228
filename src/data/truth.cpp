#include "data/labels.h"

namespace edgewise {
namespace {

[[noreturn]] void refuse_labels(const std::string& cause) {
  throw Error("invalid-labels"_code, cause,
              "give the images that were labelled, or correct the labels' sizes and boxes");
}

/// But for the rounding of either side to whole pixels.
bool have_one_shape(ImageSize a, ImageSize b) {
  return std::abs(a.width * b.height - a.height * b.width) <=
         std::max({a.width, a.height, b.width, b.height});
}

/// One box may be a slip. Most of them are labels for another image, or in other units.
void check_boxes(std::span<const LabelledObject> objects, ImageSize size) {
  size_t outside = 0;
  size_t tiny = 0;
  for (const LabelledObject& object : objects) {
    const auto [left, top, width, height] = object.box;
    if (left >= static_cast<double>(size.width) || top >= static_cast<double>(size.height)) {
      ++outside;
    }
    if (width > 0 && std::max({left, top, width, height}) < 1) ++tiny;
  }
  if (2 * outside > objects.size()) {
    refuse_labels(cat("most labelled boxes lie outside the image's ", size.width, "x", size.height,
                      " pixels"));
  }
  if (2 * tiny > objects.size()) refuse_labels("the labelled boxes are in 0..1, and not in pixels");
}

}  // namespace

void Truth::adopt(const ClassMatch& match) {
  numbering = match.numbering;
  std::erase_if(objects,
                [&](const LabelledObject& object) { return !match.classes[object.class_index]; });
  for (LabelledObject& object : objects) object.class_index = *match.classes[object.class_index];
}

Truth Truth::in_pixels(ImageSize actual) const {
  const ImageSize labelled = size.value_or(actual);
  if (labelled != shares) check_boxes(objects, labelled);
  if (labelled == actual) return *this;
  if (labelled != shares && !have_one_shape(labelled, actual)) {
    const bool is_turned = have_one_shape(labelled, {actual.height, actual.width});
    refuse_labels(cat("the labels are for ", labelled.width, "x", labelled.height,
                      " pixels, and the image has ", actual.width, "x", actual.height, ", so ",
                      is_turned ? "it was rotated, or labelled without its EXIF orientation"
                                : "it was cropped, padded or stretched"));
  }
  const std::array zoom{static_cast<double>(actual.width) / static_cast<double>(labelled.width),
                        static_cast<double>(actual.height) / static_cast<double>(labelled.height)};
  const auto scale = [&](std::span<double> positions) {
    for (size_t i = 0; i < positions.size(); ++i) positions[i] *= zoom[i % 2];
  };
  Truth result = *this;
  result.size = actual;
  for (LabelledObject& object : result.objects) {
    scale(object.box);
    for (Polygon& outline : object.outlines) scale(outline);
    for (auto& point : object.keypoints) scale(std::span(point).first(2));
    if (object.area) *object.area *= zoom[0] * zoom[1];
    if (object.mask && object.mask->size() == labelled) object.mask = resized(*object.mask, actual);
  }
  return result;
}

}  // namespace edgewise
