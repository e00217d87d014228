#include "tasks/detect/heads/families.h"

namespace edgewise {
namespace {

std::vector<std::vector<LevelPlan>> pyramids(int32_t anchors) {
  std::vector<std::vector<LevelPlan>> plans;
  for (const auto& [finest, coarsest] : {std::pair{8, 32}, {8, 64}, {4, 32}, {16, 32}, {8, 128}}) {
    std::vector<LevelPlan>& plan = plans.emplace_back();
    for (int32_t stride = finest; stride <= coarsest; stride *= 2) {
      plan.push_back({stride, anchors});
    }
  }
  for (int32_t stride = 4; stride <= 128; stride *= 2) plans.push_back({{stride, anchors}});
  return plans;
}

}  // namespace

FamilyTraits family_of(Family decoder) {
  const std::vector yolo_order{Role::box, Role::objectness, Role::classes};
  const std::vector landmarks{Role::keypoints};
  switch (decoder) {
    case Family::yolov5:
      return {.coding = BoxCoding::anchor,
              .order = yolo_order,
              .plans = pyramids(3),
              .extras = {Role::mask_coefficients}};
    case Family::darknet:
      return {.coding = BoxCoding::anchor_exp, .order = yolo_order, .plans = pyramids(3)};
    case Family::yolov5_face:
      return {.coding = BoxCoding::anchor,
              .order = {Role::box, Role::objectness, Role::keypoints, Role::classes},
              .plans = pyramids(3),
              .landmarks = 5};
    case Family::yolo_fastest_v2:
      return {.coding = BoxCoding::anchor,
              .order = yolo_order,
              .scoring = {Activation::softmax},
              .plans = pyramids(3),
              .shares_classes = true};
    case Family::yolov8:
      return {.order = {Role::box, Role::classes},
              .cell_offset = 0.5F,
              .bins = 16,
              .plans = pyramids(1),
              .extras = {Role::mask_coefficients, Role::angle, Role::keypoints}};
    case Family::ppyoloe:
      return {.order = {Role::box, Role::classes},
              .cell_offset = 0.5F,
              .bins = 17,
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Family::picodet:
      return {.order = {Role::classes, Role::objectness, Role::box},
              .cell_offset = 0.5F,
              .scoring = {Activation::sigmoid, false, 0.5F, 0.5F},
              .bins = 8,
              .gives_probabilities = true,
              .plans = pyramids(1),
              .may_lack_objectness = true};
    case Family::rtmdet:
      return {.coding = BoxCoding::distance,
              .order = {Role::classes, Role::box},
              .plans = pyramids(1),
              .counts_pixels = true};
    case Family::scrfd:
      return {.coding = BoxCoding::distance,
              .order = {Role::classes, Role::box},
              .gives_probabilities = true,
              .anchors_adjacent = true,
              .plans = pyramids(2),
              .extras = landmarks};
    case Family::detr:
    case Family::rt_detr: return {.coding = BoxCoding::table, .order = {}};
    case Family::yolox:
      return {.coding = BoxCoding::exp,
              .order = yolo_order,
              .gives_probabilities = true,
              .plans = pyramids(1),
              .extras = landmarks};
    case Family::nanodet:
    case Family::nanodet_plus:
      return {.order = {Role::classes, Role::box},
              .cell_offset = decoder == Family::nanodet ? 0.5F : 0,
              .bins = 8,
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Family::fastestdet:
      return {.coding = BoxCoding::tanh,
              .order = {Role::objectness, Role::box, Role::classes},
              .scoring = {Activation::softmax, false, 0.6F, 0.4F},
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Family::yunet:
      return {.coding = BoxCoding::exp,
              .order = {Role::classes, Role::objectness, Role::box},
              .scoring = {Activation::sigmoid, false, 0.5F, 0.5F},
              .gives_probabilities = true,
              .plans = pyramids(1),
              .extras = landmarks};
    case Family::blazeface:
      return {.coding = BoxCoding::pixels,
              .order = {Role::box, Role::classes},
              .cell_offset = 0.5F,
              .anchors_adjacent = true,
              .plans = {{{8, 2}, {16, 6}}, {{16, 2}, {32, 6}}, {{4, 1}}},
              .extras = landmarks};
    case Family::ssd:
    case Family::retinaface: break;
  }
  return {.coding = BoxCoding::prior,
          .order = {Role::box, Role::classes},
          .cell_offset = 0.5F,
          .scoring = {Activation::softmax, true},
          .anchors_adjacent = true,
          .plans = decoder == Family::ssd ? decltype(FamilyTraits::plans)() : pyramids(2),
          .extras = decoder == Family::ssd ? std::vector<Role>() : landmarks};
}

}  // namespace edgewise
