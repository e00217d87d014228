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

Shape with_last_axis(Shape shape) {
  shape.push_back(1);
  return shape;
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

/// For each window of a signal or an image, the position of its first maximum in all of `x`.
ValueId maxima_positions(Conversion& c, const Pool& op, ValueId x) {
  Builder& b = c.b;
  const auto [n, channels, height, width] = b.shape(x).as<4>();
  const bool by_columns = c.flag("storage_order");
  const ValueId numbers =
      b.reshape(counting(b, {height * width}),
                by_columns ? Shape{1, 1, width, height} : Shape{1, 1, height, width});
  const auto windows_of = [&](ValueId map, float filler) {
    for (const int axis : {3, 2}) {
      const Slide& slide = axis == 2 ? op.window.y : op.window.x;
      const int64_t size = b.shape(map)[axis];
      const int64_t count = op.positions(slide, size);
      map = padded(b, map, axis, slide.pad_before,
                   (count - 1) * slide.stride + slide.extent() - slide.pad_before - size, filler);
      if (axis == 3) map = b.reshape(map, with_last_axis(b.shape(map)));
      std::vector<ValueId> taps(slide.kernel);
      for (int64_t tap = 0; tap < slide.kernel; ++tap) {
        taps[tap] = sliced(b, map, axis, tap * slide.dilation, count, slide.stride);
      }
      map = joined(b, taps, 4);
    }
    return map;
  };
  const ValueId values = windows_of(x, -HUGE_VALF);
  const ValueId places = expanded(
      b, windows_of(by_columns ? moved_axis(b, numbers, 3, 2) : numbers, 0), b.shape(values));
  const ValueId best = b.add(GatherElements{4}, {places, b.add(TopK{1}, {values})});
  const ValueId planes =
      b.binary(B::multiply, b.reshape(counting(b, {n * channels}), {n, channels, 1, 1, 1}),
               integer_scalar(b, height * width));
  return b.binary(B::add, best, planes);
}

ValueId max_pool(Conversion& c) {
  const DType dtype = c.b.type(c.input(0)).dtype;
  const ValueId x =
      element_size(dtype) == 1 ? c.b.cast(c.input(0), DType::float32) : c.float_input();
  const Pool op{Pooling::max, {}, c.flag("ceil_mode")};
  const Slides slides = forward_slides(c, {});
  const ValueId y = c.b.cast(pooled(c, op, slides, x), dtype);
  if (c.node.outputs.size() < 2 || c.node.outputs[1].empty() || slides.size() > 2) return y;
  const ValueId positions =
      maxima_positions(c, {op.kind, window_of(slides), op.ceil_mode}, as_image(c.b, x));
  return give_outputs(c, {y, c.b.reshape(positions, c.b.shape(y))});
}

/// As in ONNX Runtime, the indices count in the shape that is asked for.
ValueId max_unpool(Conversion& c) {
  Shape shape = c.shape(0);
  int axis = 2;
  for (const Slide& slide : stated_slides(c, {})) {
    shape[axis] =
        (shape[axis] - 1) * slide.stride + slide.kernel - slide.pad_before - slide.pad_after;
    ++axis;
  }
  if (const auto asked = c.integers("output_shape", 2)) shape = Shape(asked->begin(), asked->end());
  check_shape(shape);
  const Shape flat{c.shape(0).product()};
  const ValueId blank = zeros(c.b, {shape.product()});
  return c.b.reshape(c.b.add(ScatterElements{0, {}}, {blank, c.b.reshape(index_input(c, 1), flat),
                                                      c.b.reshape(c.float_input(), flat)}),
                     shape);
}

/// A transposed convolution in which each of a block's channels has one tap.
ValueId columns_to_image(Conversion& c) {
  const auto [n, rows, blocks] = c.shape(0).as<3>();
  Integers sizes = c.constant_integers(1);
  Integers kernel = c.constant_integers(2);
  require_support(sizes.size() == 2 && kernel.size() == 2, "an image of ",
                  counted(sizes.size(), "dimension"));
  const Integers strides = c.attribute<Integers>("strides").value_or(Integers{1, 1});
  const Integers dilations = c.attribute<Integers>("dilations").value_or(Integers{1, 1});
  const Integers pads = c.attribute<Integers>("pads").value_or(Integers(4));
  require(strides.size() == 2 && dilations.size() == 2 && pads.size() == 4,
          "an attribute has the wrong length");
  Slides slides;
  Shape input{n, rows};
  for (size_t axis = 0; axis < 2; ++axis) {
    Slide& slide = slides.emplace_back(Slide{
        small_integer(kernel[axis]), small_integer(strides[axis]), small_integer(dilations[axis]),
        small_integer(pads[axis]), small_integer(pads[axis + 2])});
    input.push_back(slide.positions(small_integer(sizes[axis])));
    slide.pad_after = small_integer((input.back() - 1) * slide.stride + slide.extent() -
                                    slide.pad_before - sizes[axis]);
  }
  const int64_t taps = kernel[0] * kernel[1];
  require(rows % taps == 0, "blocks of ", taps, " elements do not divide ", rows, " rows");
  const ValueId same =
      compared(c.b, Comparison::equal, counting(c.b, {taps, 1}), counting(c.b, {taps}));
  const ValueId weights =
      expanded(c.b, c.b.reshape(c.b.cast(same, DType::float32), {1, taps, kernel[0], kernel[1]}),
               {rows / taps, 1, 1, 1});
  return c.b.add(ConvTranspose{window_of(slides), small_integer(rows / taps)},
                 {c.b.reshape(c.float_input(), input), weights, zeros(c.b, {rows / taps})});
}

/// Samples the input at each tap's own point, and weighs those with a pointwise convolution.
ValueId deformable_conv(Conversion& c) {
  Builder& b = c.b;
  const Shape filters = weights_shape(c);
  require_support(filters.rank() == 4, "a kernel of shape ", filters);
  const Window window = window_of(stated_slides(c, filters));
  const auto [n, channels, height, width] = c.shape(0).as<4>();
  const int64_t rows = window.y.positions(height);
  const int64_t columns = window.x.positions(width);
  const int64_t groups = c.integer("offset_group", 1);
  const int64_t taps = window.taps();
  require(groups > 0 && channels % groups == 0 &&
              c.shape(2) == Shape{n, groups * taps * 2, rows, columns},
          "offsets of shape ", c.shape(2), " do not fit");
  const ValueId offsets =
      b.reshape(c.input(2), {n * groups, window.y.kernel, window.x.kernel, 2, rows, columns});
  const auto coordinate = [&](int axis, const Slide& slide, int64_t size) {
    const auto steps = [&](int along, int32_t step) {
      return scaled(
          b,
          along_axis(b, b.cast(counting(b, {b.shape(offsets)[along]}), DType::float32), along, 6),
          static_cast<float>(step));
    };
    // From pixels' centres to the range from -1 to 1.
    const float shift = 0.5F - static_cast<float>(slide.pad_before) - static_cast<float>(size) / 2;
    const ValueId plain = b.binary(
        B::add, b.binary(B::add, steps(1 + axis, slide.dilation), steps(4 + axis, slide.stride)),
        b.scalar(shift));
    const ValueId moved = scaled(b, b.binary(B::add, sliced(b, offsets, 3, axis, 1), plain),
                                 2 / static_cast<float>(size));
    return b.reshape(moved, {n * groups, taps * rows, columns, 1});
  };
  const ValueId grid =
      joined(b, {coordinate(1, window.x, width), coordinate(0, window.y, height)}, 3);
  ValueId x =
      b.add(GridSample{},
            {b.reshape(c.float_input(), {n * groups, channels / groups, height, width}), grid});
  if (c.has_input(4)) {
    x = b.binary(B::multiply, x, b.reshape(c.input(4), {n * groups, 1, taps * rows, columns}));
  }
  return b.add(Conv{{}, groups_of(c)},
               {b.reshape(x, {n, channels * taps, rows, columns}),
                b.reshape(c.input(1), {filters[0], filters[1] * taps, 1, 1}),
                c.has_input(3) ? b.constant(c.constant(3)) : zeros(b, {filters[0]})});
}

ValueId max_roi_pool(Conversion& c) {
  const Integers sizes = c.attribute<Integers>("pooled_shape").value_or(Integers{});
  require(sizes.size() == 2, "`pooled_shape` has the wrong length");
  return c.b.add(
      RoiPool{small_integer(sizes[0]), small_integer(sizes[1]), c.real("spatial_scale", 1)},
      {c.float_input(), c.input(1)});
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
      {"AveragePool", average_pool},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"GlobalLpPool", global_lp_pool},
      {"LpPool", lp_pool},
      {"MaxPool", max_pool},
      {"Col2Im", columns_to_image},
      {"DeformConv", deformable_conv},
      {"MaxRoiPool", max_roi_pool},
      {"MaxUnpool", max_unpool},
  };
}

}  // namespace edgewise::onnx_format
