#pragma once

#include "tensor/preprocessing.h"

// What a compiled segment takes and gives, which the vendor's config makes differ from its file.
// These are keys of manifest.json: add to them, but never rename one.

namespace edgewise {

/// The chip takes a resized image, converts it to `color`, and computes `(pixel - mean) / std`.
struct DeviceImage {
  std::string input;  ///< The model's input whose preprocessing says how to resize it.
  PixelFormat format = PixelFormat::rgb;
  std::optional<YuvRange> range;
  Color color = Color::rgb;
  std::vector<float> mean;  ///< For each channel of `color`, in 0..255 units.
  std::vector<float> deviation;

  static void fields(auto& self, auto&& field) {
    field("input", self.input);
    field("format", self.format);
    field("range", self.range);
    field("color", self.color);
    field("mean", self.mean);
    field("std", self.deviation);
  }
};

struct DeviceTensor {
  std::string name;              ///< In the segment's file.
  Shape shape;                   ///< In `layout`, where there is one.
  std::optional<Layout> layout;  ///< For four axes.
  std::string dtype;
  std::optional<Quantization> quantization;  ///< Where it is known before the vendor's compiler.
  std::optional<DeviceImage> image;          ///< For an input that the chip takes as pixels.
  std::optional<std::string> activation;     ///< What the chip has applied to an output.
  /// Where it is not `layout`, the host transposes between the chip and the other segments.
  std::optional<Layout> file_layout;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("shape", self.shape);
    field("layout", self.layout);
    field("file_layout", self.file_layout);
    field("dtype", self.dtype);
    field("quantization", self.quantization);
    field("picture", self.image);
    field("activation", self.activation);
  }
};

/// Decoding and suppression that the vendor's runtime does, so that it gives boxes.
struct DeviceNms {
  std::string config;  ///< The bundle's file that describes it.
  std::string kind;    ///< The vendor's word for the head.
  std::string engine;
  float score_threshold = 0;
  float iou_threshold = 0;
  int32_t max_per_class = 0;
  bool suppresses = true;  ///< If not, it gives every decoded box.

  static void fields(auto& self, auto&& field) {
    field("config", self.config);
    field("kind", self.kind);
    field("engine", self.engine);
    field("score_threshold", self.score_threshold);
    field("iou_threshold", self.iou_threshold);
    field("max_per_class", self.max_per_class);
    field("suppresses", self.suppresses);
  }
};

struct DeviceIo {
  std::vector<DeviceTensor> inputs;
  std::vector<DeviceTensor> outputs;
  std::optional<DeviceNms> nms;
  std::vector<std::string> replaces;  ///< The files of the host segments that must then not run.

  static void fields(auto& self, auto&& field) {
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("nms", self.nms);
    field("replaces", self.replaces);
  }
};

}  // namespace edgewise
