#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensor/camera.h"
#include "tensor/type.h"

namespace edgewise {

enum class Color { rgb, bgr, gray };
constexpr auto names(Color) { return std::array{"rgb", "bgr", "gray"}; }

constexpr PixelFormat format_of(Color color) {
  if (color == Color::gray) return PixelFormat::gray;
  return color == Color::rgb ? PixelFormat::rgb : PixelFormat::bgr;
}

/// How an image of any size becomes one of the input's size. A `line` fills its height, and is
/// padded on the right or squeezed.
enum class Fit { stretch, letterbox, letterbox_top_left, center_crop, line };
constexpr auto names(Fit) {
  return std::array{"stretch", "letterbox", "letterbox-top-left", "center-crop", "line"};
}

/// The preprocessing that turns an image into a model's input.
struct Preprocessing {
  Color color = Color::rgb;
  std::vector<float> mean{0};  ///< In 0..255 units: one value, or one for each model channel.
  std::vector<float> deviation{1};
  Fit fit = Fit::stretch;
  int32_t short_side = 0;  ///< What a centre crop first scales the image's shorter side to.
  int32_t pad_value = 114;
  bool antialias = false;  ///< It resizes as Pillow does, and not as OpenCV.
  bool is_deep = false;    ///< It takes the values of a 16-bit image as they are stored.

  int channels() const { return color == Color::gray ? 1 : 3; }
  bool pads() const { return fit != Fit::stretch && fit != Fit::center_crop; }

  float normalize(float pixel, size_t channel) const {
    return (pixel - mean[channel % mean.size()]) / deviation[channel % deviation.size()];
  }

  /// The least and the greatest input value that it can produce.
  Range range() const;

  /// The value of `--resize`, and all the flags that state this preprocessing.
  std::string resize_flag() const;
  std::string flags() const;
  /// From a value of `--resize`. Throws Invalid.
  void set_resize(std::string_view text);

  bool operator==(const Preprocessing& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("color", self.color);
    field("mean", self.mean);
    field("std", self.deviation);
    field("resize", self.fit);
    field("short_side", self.short_side);
    field("pad_value", self.pad_value);
    field("antialias", self.antialias);
    field("deep", self.is_deep);
  }
};

/// What a graph itself does to an image: its channel i is `(input[channel_order[i]] - mean[i]) /
/// std[i]`.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::vector<int32_t> channel_order;

  /// The top of the input range that it is plainly meant for: 255, 1, or null.
  std::optional<float> full_scale() const;
  /// "mean …, std …, channel order …".
  std::string text() const;

  static void fields(auto& self, auto&& field) {
    field("mean", self.mean);
    field("std", self.deviation);
    field("channel_order", self.channel_order);
  }
};

/// What an element of an input says about the image. `width` and `height` are the input's, in the
/// image's pixels, and a scale is the input's pixels for one of the image.
enum class Measure { x_scale, y_scale, width, height, input_width, input_height };
constexpr auto names(Measure) {
  return std::array{"x_scale", "y_scale", "width", "height", "input_width", "input_height"};
}

/// How sound is cut into an input's windows.
struct Audio {
  std::optional<int32_t> sample_rate;  ///< Without one, each file's own.
  std::optional<int32_t> hop;          ///< Without one, windows do not overlap.

  static void fields(auto& self, auto&& field) {
    field("sample_rate", self.sample_rate);
    field("hop", self.hop);
  }
};

/// An input or output as the user's file declares it.
struct Port {
  std::string name;
  Shape shape;
  std::string dtype;             ///< The file's own type, which graphs may have widened.
  std::optional<Layout> layout;  ///< Set for an input that can take an image.
  std::optional<Preprocessing> preprocessing;
  std::optional<Normalization> in_graph = {};
  std::optional<Quantization> levels =
      {};               ///< What the integers of a quantized model's port stand for.
  int32_t items = 1;    ///< The views or batch items on an input's leading axes.
  bool varies = false;  ///< An output's shape is only a bound, with -1 where none is known.
  std::optional<Camera> camera = {};  ///< The frames that the runtime makes this input from.
  std::optional<Audio> audio = {};
  std::vector<Measure> measures = {};      ///< For each element, if it is filled from the image.
  std::optional<std::string> state = {};   ///< The output that it takes from the run before.
  std::vector<Shape> smaller_shapes = {};  ///< That the model takes too, smallest first.

  /// Whether the runtime fills it, unless it is given. Such inputs come last.
  bool is_supplied() const { return state || !measures.empty(); }
  /// `layout`, or that of a map with more channels than an image has.
  std::optional<Layout> map_layout() const;
  /// Whether the preprocessing gives exactly the 256 values of the input's 8-bit type.
  bool takes_pixels() const;
  /// The shape of one item, as a batch of 1.
  Shape item_shape() const;

  /// The input's channels, height and width. Needs a `map_layout`.
  std::array<int64_t, 3> image_size() const {
    return as_nchw(item_shape(), map_layout().value()).part(1, 4).as<3>();
  }

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("shape", self.shape);
    field("dtype", self.dtype);
    field("layout", self.layout);
    field("recipe", self.preprocessing);
    field("in_graph", self.in_graph);
    field("levels", self.levels);
    field("items", self.items);
    field("varies", self.varies);
    field("camera", self.camera);
    field("audio", self.audio);
    field("measures", self.measures);
    field("state", self.state);
    field("smaller_shapes", self.smaller_shapes);
  }
};

/// The layout in which `shape` is one image of 1 or 3 channels, if there is one.
std::optional<Layout> image_layout(const Shape& shape);

/// Throws Invalid if the port's layout or preprocessing cannot produce its shape.
void check_port(const Port& port);

}  // namespace edgewise
