#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Convolution and pooling. A 1-D signal takes part as an image one pixel wide, and a 3-D clip
// [N,C,T,H,W] as a series of images.

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

/// One for each spatial axis.
using Slides = std::vector<Slide>;

int spatial_axes(const Conversion& c) {
  const Shape shape = c.shape(0);
  require_support(shape.rank() >= 3 && shape.rank() <= 5, "an operand of shape ", shape);
  return shape.rank() - 2;
}

/// A signal or an image, or their weights, with four axes.
ValueId as_image(Builder& b, ValueId x) {
  Shape shape = b.shape(x);
  if (shape.rank() == 3) shape.push_back(1);
  return b.reshape(x, shape);
}

ValueId like_input(Conversion& c, ValueId image) {
  return c.b.reshape(image, c.b.shape(image).part(0, c.shape(0).rank()));
}

/// Over the height and the width.
Window window_of(const Slides& slides) {
  return slides.size() == 1 ? Window{slides[0], {}} : Window{slides.end()[-2], slides.back()};
}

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

/// As the attributes state them, without the padding that they only imply.
Slides stated_slides(const Conversion& c, const std::optional<Shape>& weights) {
  Slides slides(spatial_axes(c));
  for (int axis = 0; axis < spatial_axes(c); ++axis) {
    const int32_t kernel = weights ? small_integer((*weights)[2 + axis]) : 0;
    slides[axis] = {listed(c, "kernel_shape", axis, kernel), listed(c, "strides", axis, 1),
                    listed(c, "dilations", axis, 1), listed(c, "pads", axis, 0, 2),
                    listed(c, "pads", spatial_axes(c) + axis, 0, 2)};
    slides[axis].check();
    if (weights) {
      require(slides[axis].kernel == kernel, "the kernel size differs from the weights' shape ",
              *weights);
    }
  }
  return slides;
}

Slides forward_slides(const Conversion& c, const std::optional<Shape>& weights) {
  const std::string automatic = c.text("auto_pad", "NOTSET");
  Slides slides = stated_slides(c, weights);
  for (int axis = 0; automatic.starts_with("SAME") && axis < spatial_axes(c); ++axis) {
    Slide& slide = slides[axis];
    const int64_t size = c.shape(0)[2 + axis];
    const int64_t total = (ceil_div(size, slide.stride) - 1) * slide.stride + slide.extent() - size;
    share_padding(slide, std::max<int64_t>(total, 0), automatic == "SAME_UPPER");
  }
  return slides;
}

Slides transposed_slides(const Conversion& c, const Shape& weights) {
  const std::string automatic = c.text("auto_pad", "NOTSET");
  Slides slides = stated_slides(c, weights);
  for (int axis = 0; axis < spatial_axes(c); ++axis) {
    Slide& slide = slides[axis];
    const int64_t size = c.shape(0)[2 + axis];
    const int64_t extra = listed(c, "output_padding", axis, 0);
    const int64_t wanted =
        listed(c, "output_shape", axis,
               automatic.starts_with("SAME") ? small_integer(size * slide.stride) : 0);
    const int64_t surplus = (size - 1) * slide.stride + slide.extent() + extra - wanted;
    if (wanted > 0) share_padding(slide, surplus, automatic == "SAME_UPPER" && surplus > 0);
    require_support(slide.pad_before >= 0, "an output this much larger than the kernel reaches");
    slide.pad_after = small_integer(slide.pad_after - extra);
  }
  return slides;
}

Shape weights_shape(const Conversion& c) {
  require(c.constant(1).shape().rank() == spatial_axes(c) + 2, "the weights have the shape ",
          c.shape(1));
  return c.shape(1);
}

int32_t groups_of(const Conversion& c) {
  const int32_t groups = small_integer(c.integer("group", 1));
  require(groups > 0, "`group` must be positive");
  return groups;
}

ValueId bias_of(Conversion& c, int64_t filters) {
  return c.has_input(2) ? c.b.constant(c.constant(2)) : zeros(c.b, {filters});
}

/// Each output frame becomes an image of the batch, and the input frames that it reads lie side
/// by side in each group's channels. So `op`, a 2-D convolution, adds up the very same products.
template <class Op>
ValueId convolve_clip(Builder& b, const Op& op, const Slide& time, ValueId x, ValueId weights,
                      ValueId bias) {
  const auto [n, channels, length, height, width] = b.shape(x).as<5>();
  const auto [filters, depth, taps, rows, columns] = b.shape(weights).as<5>();
  require(channels == depth * op.groups, "weights of shape ", b.shape(weights), " in ",
          counted(op.groups, "group"), " do not fit an input of shape ", b.shape(x));
  const int64_t frames = time.positions(length);
  x = padded(b, moved_axis(b, x, 2, 1), 1, time.pad_before, time.pad_after);
  x = b.reshape(x, {n, time.padded(length), op.groups, depth, height, width});
  std::vector<ValueId> shifted(taps);
  for (int64_t tap = 0; tap < taps; ++tap) {
    shifted[tap] = sliced(b, x, 1, tap * time.dilation, frames, time.stride);
  }
  x = b.reshape(joined(b, shifted, 3), {n * frames, taps * channels, height, width});
  weights = b.reshape(moved_axis(b, weights, 2, 1), {filters, taps * depth, rows, columns});
  const ValueId y = b.add(op, {x, weights, bias});
  return moved_axis(b, b.reshape(y, {n, frames, filters, b.shape(y)[2], b.shape(y)[3]}), 1, 2);
}

ValueId conv(Conversion& c) {
  const ValueId x = c.float_input();
  const Slides slides = forward_slides(c, weights_shape(c));
  const Conv op{window_of(slides), groups_of(c)};
  const ValueId bias = bias_of(c, c.shape(1)[0]);
  if (slides.size() == 3) return convolve_clip(c.b, op, slides[0], x, c.input(1), bias);
  return like_input(c, c.b.add(op, {as_image(c.b, x), as_image(c.b, c.input(1)), bias}));
}

/// Spreads the frames `time.stride` apart with zeros, so that an ordinary convolution over them,
/// with its taps in reverse, is the transposed one.
ValueId spread_frames(Builder& b, ValueId x, const Slide& time) {
  const auto [n, channels, length, height, width] = b.shape(x).as<5>();
  x = padded(b, b.reshape(x, {n, channels, length, 1, height, width}), 3, 0, time.stride - 1);
  x = b.reshape(x, {n, channels, length * time.stride, height, width});
  return padded(b, x, 2, time.extent() - 1 - time.pad_before,
                time.extent() - time.stride - time.pad_after);
}

ValueId conv_transpose(Conversion& c) {
  const ValueId x = c.float_input();
  Shape shape = weights_shape(c);
  const Slides slides = transposed_slides(c, shape);
  const ConvTranspose op{window_of(slides), groups_of(c)};
  const int64_t depth = shape[0] / op.groups;
  const int64_t taps = shape.part(2, shape.rank()).product();
  ValueId weights =
      moved_axis(c.b, c.b.reshape(c.input(1), {op.groups, depth, shape[1], taps}), 2, 1);
  shape[0] = op.groups * shape[1];
  shape[1] = depth;
  weights = c.b.reshape(weights, shape);
  const ValueId bias = bias_of(c, shape[0]);
  if (slides.size() < 3) {
    return like_input(c, c.b.add(op, {as_image(c.b, x), as_image(c.b, weights), bias}));
  }
  const Slide& time = slides[0];
  weights = sliced(c.b, weights, 2, time.kernel - 1, time.kernel, -1);
  return convolve_clip(c.b, op, {.kernel = time.kernel, .dilation = time.dilation},
                       spread_frames(c.b, x, time), weights, bias);
}

/// A clip is pooled within its frames and then across them. That is right for averages too,
/// because a window's divisor is a product with one factor for each axis.
ValueId pooled(Conversion& c, Pool op, const Slides& slides, ValueId x) {
  op.window = window_of(slides);
  if (slides.size() < 3) return like_input(c, c.b.add(op, {as_image(c.b, x)}));
  const auto [n, channels, length, height, width] = c.b.shape(x).as<5>();
  x = c.b.reshape(moved_axis(c.b, x, 2, 1), {n * length, channels, height, width});
  x = c.b.add(op, {x});
  const int64_t rows = c.b.shape(x)[2];
  const int64_t columns = c.b.shape(x)[3];
  x = moved_axis(c.b, c.b.reshape(x, {n, length, channels, rows * columns}), 1, 2);
  op.window = {slides[0], {}};
  if (slides[0].kernel > 1 || slides[0].stride > 1 || slides[0].pads()) x = c.b.add(op, {x});
  return c.b.reshape(x, {n, channels, c.b.shape(x)[2], rows, columns});
}

ValueId average_pool(Conversion& c) {
  const Pool op{Pooling::average, {}, c.flag("ceil_mode"), c.flag("count_include_pad")};
  return pooled(c, op, forward_slides(c, {}), c.float_input());
}

ValueId max_pool(Conversion& c) {
  const DType dtype = c.b.type(c.input(0)).dtype;
  const ValueId x =
      element_size(dtype) == 1 ? c.b.cast(c.input(0), DType::float32) : c.float_input();
  const Pool op{Pooling::max, {}, c.flag("ceil_mode")};
  return c.b.cast(pooled(c, op, forward_slides(c, {}), x), dtype);
}

/// `sum_of` adds up the powers whose root is the norm.
template <class Sum>
ValueId p_norm(Conversion& c, Sum sum_of) {
  const auto p = static_cast<float>(c.integer("p", 2));
  require(p > 0, "`p` must be positive");
  const ValueId powers = c.b.binary(B::power, absolute(c.b, c.float_input()), c.b.scalar(p));
  return c.b.binary(B::power, sum_of(powers), c.b.scalar(1 / p));
}

ValueId lp_pool(Conversion& c) {
  // With any overhang made padding, each average has the same divisor.
  Slides slides = forward_slides(c, {});
  float taps = 1;
  for (int axis = 0; axis < spatial_axes(c); ++axis) {
    Slide& slide = slides[axis];
    const int64_t size = c.shape(0)[2 + axis];
    const int64_t count = Pool{Pooling::average, {}, c.flag("ceil_mode")}.positions(slide, size);
    const int64_t end = (count - 1) * slide.stride + slide.extent() - slide.pad_before;
    slide.pad_after = small_integer(std::max<int64_t>(end - size, 0));
    taps *= static_cast<float>(slide.kernel);
  }
  return p_norm(c, [&](ValueId powers) {
    return scaled(c.b, pooled(c, {Pooling::average, {}, false, true}, slides, powers), taps);
  });
}

ValueId global_lp_pool(Conversion& c) {
  const PerAxis axes = identity_order(spatial_axes(c) + 2).part(2, spatial_axes(c) + 2);
  return p_norm(c, [&](ValueId powers) { return reduced(c.b, Reduction::sum, powers, axes); });
}

}  // namespace

Converters spatial_converters() {
  return {
      {"AveragePool", average_pool},    {"Conv", conv},      {"ConvTranspose", conv_transpose},
      {"GlobalLpPool", global_lp_pool}, {"LpPool", lp_pool}, {"MaxPool", max_pool},
  };
}

}  // namespace edgewise::onnx_format
