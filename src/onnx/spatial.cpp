#include "onnx/converters.h"

// Convolution, pooling and resizing. A 1-D signal takes part as a picture one pixel wide.

namespace edgewise::onnx_format {
namespace {

ValueId as_picture(Conversion& c, size_t index) {
  Shape shape = c.shape(index);
  require_support(shape.rank() == 3 || shape.rank() == 4, "an operand of shape ", shape);
  if (shape.rank() == 3) shape.push_back(1);
  return c.b.reshape(index == 0 ? c.float_input() : c.input(index), shape);
}

ValueId like_input(Conversion& c, ValueId picture) {
  return c.b.reshape(picture, c.b.shape(picture).part(0, c.shape(0).rank()));
}

int spatial_axes(const Conversion& c) { return c.shape(0).rank() - 2; }

/// Entry `index` of a list that has `per_axis` entries for each spatial axis.
int32_t listed(const Conversion& c, std::string_view name, int index, int32_t fallback,
               int per_axis = 1) {
  const std::optional<Integers> values = c.attribute<Integers>(name);
  if (!values) return fallback;
  require(std::ssize(*values) == int64_t{per_axis} * spatial_axes(c), "`", name,
          "` has the wrong length");
  return small_integer((*values)[index]);
}

void share_padding(Slide& slide, int64_t total, bool more_after) {
  const int64_t half = total >> 1;
  slide.pad_before = small_integer(more_after ? half : total - half);
  slide.pad_after = small_integer(total - slide.pad_before);
}

/// `kernel` is the weights' size, where there are weights. `adjust(slide, axis)` sets the padding
/// that the file only implies.
template <class Adjust>
Window read_window(const Conversion& c, std::array<int64_t, 2> kernel, Adjust adjust) {
  std::array<Slide, 2> slides;
  for (int axis = 0; axis < spatial_axes(c); ++axis) {
    slides[axis] = {listed(c, "kernel_shape", axis, small_integer(kernel[axis])),
                    listed(c, "strides", axis, 1), listed(c, "dilations", axis, 1),
                    listed(c, "pads", axis, 0, 2), listed(c, "pads", spatial_axes(c) + axis, 0, 2)};
    slides[axis].check();
    adjust(slides[axis], axis);
  }
  return {slides[0], slides[1]};
}

Window forward_window(const Conversion& c, std::array<int64_t, 2> kernel) {
  const std::string automatic = c.text("auto_pad", "NOTSET");
  return read_window(c, kernel, [&](Slide& slide, int axis) {
    if (!automatic.starts_with("SAME")) return;
    const int64_t size = c.shape(0)[2 + axis];
    const int64_t total = (ceil_div(size, slide.stride) - 1) * slide.stride + slide.extent() - size;
    share_padding(slide, std::max<int64_t>(total, 0), automatic == "SAME_UPPER");
  });
}

ValueId weights_of(Conversion& c) {
  require(c.constant(1).shape().rank() == c.shape(0).rank(), "the weights have the shape ",
          c.shape(1));
  return as_picture(c, 1);
}

ValueId bias_of(Conversion& c, int64_t filters) {
  return c.b.constant(c.has_input(2) ? c.constant(2) : Tensor(Type::float32({filters})));
}

ValueId conv(Conversion& c) {
  const ValueId x = as_picture(c, 0);
  const ValueId weights = weights_of(c);
  const auto [filters, channels, height, width] = c.b.shape(weights).as<4>();
  const Conv op{forward_window(c, {height, width}), small_integer(c.integer("group", 1))};
  return like_input(c, c.b.add(op, {x, weights, bias_of(c, filters)}));
}

ValueId conv_transpose(Conversion& c) {
  const ValueId x = as_picture(c, 0);
  ValueId weights = weights_of(c);
  const auto [channels, group_filters, height, width] = c.b.shape(weights).as<4>();
  const int32_t groups = small_integer(c.integer("group", 1));
  require(groups > 0, "`group` must be positive");
  weights = c.b.reshape(weights, {groups, channels / groups, group_filters, height, width});
  weights = c.b.transpose(weights, {0, 2, 1, 3, 4});
  weights = c.b.reshape(weights, {groups * group_filters, channels / groups, height, width});

  const std::string automatic = c.text("auto_pad", "NOTSET");
  const Window window = read_window(c, {height, width}, [&](Slide& slide, int axis) {
    const int64_t size = c.shape(0)[2 + axis];
    const int64_t extra = listed(c, "output_padding", axis, 0);
    const int64_t wanted =
        listed(c, "output_shape", axis,
               automatic.starts_with("SAME") ? small_integer(size * slide.stride) : 0);
    const int64_t surplus = (size - 1) * slide.stride + slide.extent() + extra - wanted;
    if (wanted > 0) share_padding(slide, surplus, automatic == "SAME_UPPER" && surplus > 0);
    require_support(slide.pad_before >= 0, "an output this much larger than the kernel reaches");
    slide.pad_after = small_integer(slide.pad_after - extra);
  });
  return like_input(
      c, c.b.add(ConvTranspose{window, groups}, {x, weights, bias_of(c, groups * group_filters)}));
}

template <Pooling Kind>
ValueId pool(Conversion& c) {
  const ValueId x = as_picture(c, 0);
  const Pool op{Kind, forward_window(c, {0, 0}), c.flag("ceil_mode"), c.flag("count_include_pad")};
  return like_input(c, c.b.add(op, {x}));
}

/// The new size of every axis, and the scale that its coordinates use.
struct Scaling {
  Shape sizes;
  std::array<float, max_rank> scales{};
};

Scaling read_scaling(const Conversion& c) {
  const Shape from = c.shape(0);
  const size_t scales_input = c.opset < 11 ? 1 : 2;
  const std::vector<float> scales =
      c.has_input(scales_input)
          ? c.constant_floats(scales_input)
          : c.attribute<std::vector<float>>("scales").value_or(std::vector<float>{});
  const Integers sizes = scales.empty() ? c.constant_integers(3) : Integers{};
  const Permutation all = identity_order(from.rank());
  const Integers axes = c.attribute<Integers>("axes").value_or(Integers(all.begin(), all.end()));
  require(scales.size() + sizes.size() == axes.size(), "the scales or sizes do not fit the shape ",
          from);

  Scaling scaling{from};
  scaling.scales.fill(1);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = normalized_axis(axes[i], from.rank());
    const auto size = static_cast<float>(from[axis]);
    const float scale = scales.empty() ? static_cast<float>(sizes[i]) / size : scales[i];
    require(scale > 0 && scale * size < static_cast<float>(max_elements), "the scale ", scale,
            " is out of range");
    scaling.scales[axis] = scale;
    scaling.sizes[axis] = scales.empty() ? sizes[i] : static_cast<int64_t>(scale * size);
  }
  return scaling;
}

ValueId resize(Conversion& c) {
  require_support(!c.flag("antialias"), "antialiasing");
  require_support(!c.flag("exclude_outside"), "`exclude_outside`");
  require_support(c.text("keep_aspect_ratio_policy", "stretch") == "stretch",
                  "keeping the aspect ratio");
  const ValueId x = as_picture(c, 0);
  auto [sizes, scales] = read_scaling(c);
  if (sizes.rank() == 3) sizes.push_back(1);
  const bool channels_last = scales[1] != 1;
  require_support(scales[0] == 1 && (!channels_last || scales[3] == 1),
                  "resizing the batch or the channels");

  const int first = channels_last ? 1 : 2;
  Resize op{{small_integer(sizes[first]), small_integer(sizes[first + 1])},
            {scales[first], scales[first + 1]},
            c.choice<Interpolation>("mode", "nearest")};
  if (c.opset >= 11) {
    op.coordinates = c.choice<Coordinates>("coordinate_transformation_mode", "half_pixel");
    op.rounding = c.choice<Rounding>("nearest_mode", "round_prefer_floor");
    op.cubic_coefficient = c.real("cubic_coeff_a", op.cubic_coefficient);
  } else if (op.interpolation == Interpolation::nearest &&
             std::min(op.scales[0], op.scales[1]) < 1) {
    require_support(std::max(op.scales[0], op.scales[1]) <= 1,
                    "shrinking one axis and enlarging the other");
    op.rounding = Rounding::ceil;
  }
  if (!channels_last) return like_input(c, c.b.add(op, {x}));
  return like_input(c,
                    c.b.transpose(c.b.add(op, {c.b.transpose(x, nhwc_to_nchw())}), nchw_to_nhwc()));
}

}  // namespace

Converters spatial_converters() {
  return {
      {"AveragePool", pool<Pooling::average>},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"MaxPool", pool<Pooling::max>},
      {"Resize", resize},
      {"Upsample", resize},
  };
}

}  // namespace edgewise::onnx_format
