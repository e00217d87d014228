#include "tasks/detect/faults/suspects.h"

#include "tasks/detect/faults/misreadings.h"

namespace edgewise {
namespace {

Simulation misreading(std::function<HeadValues(const DecodedImage&)> misread) {
  return [misread = std::move(misread)](const DecodedImage& image) {
    return placed(candidates_of(misread(image), image), image.placement);
  };
}

/// `move` changes the way back along one axis, for an input of that size.
Simulation misplacing(Span (*move)(Span, int64_t)) {
  return [move](const DecodedImage& image) {
    return placed(candidates_of(image.right, image), {move(image.placement.x, image.input.width),
                                                      move(image.placement.y, image.input.height)});
  };
}

Simulation reshaping(Box (*reshape)(const Box&)) {
  return [reshape](const DecodedImage& image) {
    std::vector<Detection> candidates = candidates_of(image.right, image);
    for (Detection& candidate : candidates) candidate.box = reshape(candidate.box);
    return placed(std::move(candidates), image.placement);
  };
}

/// The heads, or the tail's table.
using Forms = std::vector<HeadValues> DecodedImage::*;
constexpr std::array<Forms, 2> all_forms{&DecodedImage::heads, &DecodedImage::tables};

void add_placements(const DecodedImage& example, std::vector<Suspect>& all) {
  const auto& [x, y] = example.placement;
  const std::string remedy =
      cat("subtract the padding, then scale: for an image of ", x.original, "x", y.original,
          " that is (x - ", x.offset, ") * ", x.zoom(), " and (y - ", y.offset, ") * ", y.zoom());
  const auto add = [&](const char* message, Span (*move)(Span, int64_t)) {
    all.push_back({{Fault::letterbox, message, "", remedy}, misplacing(move)});
  };
  add("boxes are shifted, because the padding is not subtracted", [](Span span, int64_t) {
    return Span{span.original, span.scaled, 0};
  });
  add("boxes are left in the pixels of the model's input", [](Span, int64_t side) {
    return Span{side, side, 0};
  });
  add("boxes are scaled as if the image had been stretched", [](Span span, int64_t side) {
    return Span{span.original, side, 0};
  });
  add("boxes are shifted as if the image had been centred", [](Span span, int64_t side) {
    return Span{span.original, span.scaled, (side - span.scaled) / 2};
  });
}

void add_box_formats(std::vector<Suspect>& all) {
  all.push_back({{Fault::box_format, "a box's centre is read as its top-left corner", "",
                  "subtract half the width and height"},
                 reshaping([](const Box& box) {
                   const float x = (box[2] - box[0]) / 2;
                   const float y = (box[3] - box[1]) / 2;
                   return Box{box[0] + x, box[1] + y, box[2] + x, box[3] + y};
                 })});
  all.push_back({{Fault::box_format, "x and y are swapped", "",
                  "Hailo's NMS and TFLite's detectors give top, left, bottom, right"},
                 reshaping([](const Box& box) {
                   return Box{box[1], box[0], box[3], box[2]};
                 })});
}

void add_sigmoids(const Detector& detector, std::vector<Suspect>& all) {
  const Cause twice{Fault::sigmoid_twice, "the sigmoid is applied twice, so no score is below 0.5",
                    "", "the board's outputs are probabilities already: leave the decoder's out"};
  for (const bool on_all : {false, true}) {
    all.push_back({twice, misreading([=](const DecodedImage& image) {
                     return with_extra_sigmoid(image.right, on_all);
                   })});
  }
  all.push_back({twice, misreading([](const DecodedImage& image) {
                   return with_extra_sigmoid(image.tables[0], false);
                 })});
  if (detector.scoring.activation == Activation::none) return;
  all.push_back({{Fault::sigmoid_missing, "logits are used as scores", "",
                  cat("apply the ", detector.scoring.activation, " in the decoder")},
                 misreading([](const DecodedImage& image) {
                   HeadValues values = image.right;
                   values.detector.scoring.activation = Activation::none;
                   return values;
                 })});
}

void add_layouts(const DecodedImage& example, Forms forms, std::vector<Suspect>& all) {
  const size_t count = (example.*forms).size();
  const bool are_maps = (example.*forms)[0].heads[0].shape().rank() == 4;
  for (size_t read = 0; read < count; ++read) {
    for (size_t stored = 0; stored < count; ++stored) {
      if (read == stored) continue;
      const char* message = "the outputs are read with their axes in another order";
      if (are_maps && read + stored == 1) {
        message =
            read == 1 ? "outputs in NCHW are read as NHWC" : "outputs in NHWC are read as NCHW";
      }
      all.push_back(
          {{Fault::output_layout, message, "",
            "ask the runtime for each output's layout, and index it that way"},
           misreading([=](const DecodedImage& image) {
             return HeadValues{(image.*forms)[read].detector, (image.*forms)[stored].heads};
           })});
    }
  }
}

std::string anchors_text(const Detector& detector) {
  std::vector<std::string> levels;
  for (const std::vector<Anchor>& level : detector.anchors.value()) {
    std::vector<float> numbers;
    for (const Anchor& anchor : level) append(numbers, anchor);
    levels.push_back(join(numbers, ","));
  }
  return join(levels, ";");
}

Suspect wrong_strides(const Detector& detector) {
  return {{Fault::strides, "cells are multiplied by the wrong strides", "",
           cat("use ", join(detector.strides), ", the smallest for the largest output")},
          [](const DecodedImage& image) {
            std::vector<Detection> all;
            for (const float factor : {0.25F, 0.5F, 1.0F, 2.0F, 4.0F}) {
              const auto own = candidates_of(with_strides_scaled(image.right, factor), image);
              append(all, own);
            }
            return placed(std::move(all), image.placement);
          }};
}

}  // namespace

std::vector<Detection> decoded_rightly(const DecodedImage& image) {
  return placed(candidates_of(image.right, image), image.placement);
}

std::vector<Suspect> usual_suspects(const DecodedImage& example) {
  const Detector& detector = example.right.detector;
  std::vector<Suspect> all;
  all.push_back({{Fault::class_numbers, "the boxes are right, and their classes are not", "",
                  "count classes from 0, and check for a background class"},
                 decoded_rightly,
                 {.classes = false}});
  add_placements(example, all);
  add_box_formats(all);
  add_sigmoids(detector, all);
  all.push_back(wrong_strides(detector));
  for (const Forms forms : all_forms) add_layouts(example, forms, all);
  if (detector.anchors) {
    all.push_back({{Fault::anchors, "boxes have the right centres and the sizes of other anchors",
                    "", cat("use the anchors ", anchors_text(detector))},
                   decoded_rightly,
                   {.sizes = false}});
  }
  return all;
}

std::vector<Suspect> class_count_suspects(const DecodedImage& example, int32_t believed) {
  const int32_t classes = example.right.detector.classes;
  const Cause cause{
      Fault::class_count,
      cat("the decoder assumes a model of ", counted(believed, "class"), ", and it has ", classes),
      "", cat("set its class count to ", classes)};
  std::vector<Suspect> all;
  for (const Forms forms : all_forms) {
    const size_t count = (example.*forms).size();
    for (size_t form = 0; form < count; ++form) {
      all.push_back({cause, misreading([=](const DecodedImage& image) {
                       return with_class_count((image.*forms)[form], believed);
                     })});
    }
  }
  return all;
}

}  // namespace edgewise
