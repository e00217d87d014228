#pragma once

#include "cut/parse_flags.h"
#include "tasks/detect/heads/evidence.h"

namespace edgewise {

/// The families of heads that can be decoded without their tail.
enum class Family {
  yolov5,
  yolov8,
  yolox,
  nanodet,
  nanodet_plus,
  fastestdet,
  yunet,
  blazeface,
  ssd,
  darknet,
  yolov5_face,
  yolo_fastest_v2,
  ppyoloe,
  picodet,
  rtmdet,
  scrfd,
  retinaface,
  detr,
  rt_detr
};
constexpr auto names(Family) {
  return std::array{"yolov5",      "yolov8",          "yolox",     "nanodet", "nanodet-plus",
                    "fastestdet",  "yunet",           "blazeface", "ssd",     "darknet",
                    "yolov5-face", "yolo-fastest-v2", "ppyoloe",   "picodet", "rtmdet",
                    "scrfd",       "retinaface",      "detr",      "rt-detr"};
}

struct DecoderOptions {
  Family decoder = Family::yolov8;
  /// For each stride, finest first. A single list is shared out evenly.
  std::vector<std::vector<Anchor>> anchors;
  std::vector<int32_t> strides;
  std::vector<Role> roles = {};  ///< Of each stride's tensors.
  /// Whether outputs that show neither a layer nor an activation are activated, if that is known.
  std::optional<bool> probabilities = {};
};

/// Null unless --decoder names one of these families. Throws an Error for a flag that cannot be
/// read.
std::optional<DecoderOptions> decoder_options(const ParseFlags& flags);

/// Reads the outputs of a model that has no tail as the named family's, with counts and strides
/// from the shapes. Says what it had to assume, and throws an Error if they do not fit.
Heads read_as(const DecoderOptions& options, const Model& model, InputSize input,
              Evidence& evidence, Reporter& reporter);

/// The families whose shapes the outputs have.
std::vector<Family> decoders_that_fit(const Model& model, InputSize input);

/// Whether a proven detector is of the named family.
bool is_of_family(const Detector& detector, Family decoder);

/// Throws an Error if the options state other anchors or strides than the detector has.
void check_agreement(const DecoderOptions& options, const Detector& detector);

}  // namespace edgewise
