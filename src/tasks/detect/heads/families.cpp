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

Family family_of(Decoder decoder) {
  const std::vector yolo_order{Role::box, Role::objectness, Role::classes};
  switch (decoder) {
    case Decoder::yolov5:
      return {.coding = BoxCoding::anchor, .order = yolo_order, .plans = pyramids(3)};
    case Decoder::yolov8:
      return {.order = {Role::box, Role::classes},
              .cell_offset = 0.5F,
              .bins = 16,
              .plans = pyramids(1)};
    case Decoder::yolox:
      return {.coding = BoxCoding::exp,
              .order = yolo_order,
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Decoder::nanodet:
    case Decoder::nanodet_plus:
      return {.order = {Role::classes, Role::box},
              .cell_offset = decoder == Decoder::nanodet ? 0.5F : 0,
              .bins = 8,
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Decoder::fastestdet:
      return {.coding = BoxCoding::tanh,
              .order = {Role::objectness, Role::box, Role::classes},
              .scoring = {Activation::softmax, false, 0.6F, 0.4F},
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Decoder::yunet:
      return {.coding = BoxCoding::exp,
              .order = {Role::classes, Role::objectness, Role::box},
              .scoring = {Activation::sigmoid, false, 0.5F, 0.5F},
              .gives_probabilities = true,
              .plans = pyramids(1)};
    case Decoder::blazeface:
      return {.coding = BoxCoding::pixels,
              .order = {Role::box, Role::classes},
              .cell_offset = 0.5F,
              .anchors_adjacent = true,
              .plans = {{{8, 2}, {16, 6}}, {{16, 2}, {32, 6}}, {{4, 1}}}};
    case Decoder::ssd: break;
  }
  return {.coding = BoxCoding::prior,
          .order = {Role::box, Role::classes},
          .cell_offset = 0.5F,
          .scoring = {Activation::softmax, true},
          .anchors_adjacent = true};
}

}  // namespace edgewise
