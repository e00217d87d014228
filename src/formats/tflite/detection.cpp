
#include "formats/selection.h"
#include "formats/tflite/converters.h"

// TFLite_Detection_PostProcess, which ends SSD and EfficientDet models.

namespace edgewise::tflite_format {
namespace {

using B = BinaryFunction;

class DetectionOptions {
 public:
  explicit DetectionOptions(std::string_view bytes) : numbers_(flexbuffer_numbers(bytes)) {}

  float real(std::string_view name) const { return static_cast<float>(number(name, {})); }
  int32_t count(std::string_view name, std::optional<double> fallback = {}) const {
    const double value = number(name, fallback);
    require(value >= 1 && value <= INT32_MAX, "`", name, "` is ", value);
    return static_cast<int32_t>(value);
  }
  bool flag(std::string_view name) const { return number(name, 0) != 0; }

 private:
  double number(std::string_view name, std::optional<double> fallback) const {
    const auto found = numbers_.find(name);
    require(found != numbers_.end() || fallback, "the option `", name, "` is missing");
    return found != numbers_.end() ? found->second : *fallback;
  }

  std::map<std::string, double, std::less<>> numbers_;
};

ValueId columns(Builder& b, ValueId table, int64_t first, int64_t count) {
  return b.slice(table, Slice::whole(b.shape(table)).along(1, first, count));
}

/// An input of shape [1, boxes, columns], without its batch.
ValueId table_of(Conversion& c, size_t index) {
  const auto [batch, boxes, width] = c.shape(index).as<3>();
  require_support(batch == 1, "a batch of ", batch);
  return c.b.reshape(c.float_input(index), {boxes, width});
}

/// Rows of top, left, bottom and right. Encodings and anchors both hold y, x, height and width.
ValueId decoded_corners(Conversion& c, const DetectionOptions& settings) {
  Builder& b = c.b;
  const ValueId encodings = table_of(c, 0);
  const ValueId anchors = c.float_input(2);
  require(b.shape(anchors) == Shape{b.shape(encodings)[0], 4}, "anchors of shape ",
          b.shape(anchors), " do not fit boxes of shape ", c.shape(0));
  const auto unscaled = [&](int64_t first, std::string_view y, std::string_view x) {
    const ValueId scales =
        b.constant(Tensor::floats({2}, std::array{settings.real(y), settings.real(x)}));
    return b.binary(B::divide, columns(b, encodings, first, 2), scales);
  };
  const ValueId anchor_size = columns(b, anchors, 2, 2);
  const ValueId shift = b.binary(B::multiply, unscaled(0, "y_scale", "x_scale"), anchor_size);
  const ValueId centre = b.binary(B::add, shift, columns(b, anchors, 0, 2));
  const ValueId growth = b.unary(UnaryFunction::exp, unscaled(2, "h_scale", "w_scale"));
  const ValueId half =
      b.binary(B::multiply, growth, b.binary(B::multiply, anchor_size, b.scalar(0.5F)));
  return b.add(Concat{1}, {b.binary(B::subtract, centre, half), b.binary(B::add, centre, half)});
}

}  // namespace

ValueId detection_post_process(Conversion& c) {
  Builder& b = c.b;
  const DetectionOptions settings(c.node.custom_options);
  require_support(settings.count("max_classes_per_detection", 1) == 1,
                  "max_classes_per_detection above 1");
  const ValueId corners = decoded_corners(c, settings);
  const ValueId scores = table_of(c, 1);
  const int32_t classes = settings.count("num_classes");
  const int64_t background = b.shape(scores)[1] - classes;
  require(background == 0 || background == 1, "scores of shape ", c.shape(1), " do not fit ",
          counted(classes, "class"));

  const int32_t most = settings.count("max_detections");
  const SelectDetections select{
      most, settings.real("nms_score_threshold"), settings.real("nms_iou_threshold"),
      settings.flag("use_regular_nms") ? settings.count("detections_per_class", 100) : 0};
  const ValueId rows = add_selection(b, select, corners, columns(b, scores, background, classes));
  const auto column = [&](int64_t index) {
    return b.reshape(columns(b, rows, index, 1), {1, most});
  };
  c.outputs = {b.reshape(columns(b, rows, 0, 4), {1, most, 4}), column(4), column(5),
               b.reshape(b.add(Reduce{Reduction::sum, 1}, {column(6)}), {1})};
  return c.outputs[0];
}

}  // namespace edgewise::tflite_format
