#include <cmath>
#include <numeric>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Operators that read a tensor between its elements.

namespace edgewise::onnx_format {
namespace {

/// The new size of every axis, and the scale that its coordinates use.
struct Scaling {
  Shape sizes;
  std::array<float, max_rank> scales{};
};

/// Gives all `axes` the least or the greatest of their scales, if the node asks for that.
void keep_aspect_ratio(const Conversion& c, const PerAxis& axes, Scaling& scaling) {
  const std::string policy = c.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || axes.rank() == 0) return;
  require_support(policy == "not_larger" || policy == "not_smaller", "the policy `", policy, "`");
  float common = scaling.scales[axes[0]];
  for (const int64_t axis : axes) {
    const float scale = scaling.scales[axis];
    common = policy == "not_larger" ? std::min(common, scale) : std::max(common, scale);
  }
  for (const int64_t axis : axes) {
    scaling.scales[axis] = common;
    scaling.sizes[axis] = std::llround(common * static_cast<float>(c.shape(0)[axis]));
  }
}

Scaling read_scaling(const Conversion& c) {
  const Shape from = c.shape(0);
  const size_t scales_input = c.opset < 11 ? 1 : 2;
  const std::vector<float> scales =
      c.has_input(scales_input)
          ? c.constant_floats(scales_input)
          : c.attribute<std::vector<float>>("scales").value_or(std::vector<float>{});
  const Integers sizes = scales.empty() ? c.constant_integers(3) : Integers{};
  PerAxis axes;
  for (const int64_t axis : c.attribute<Integers>("axes").value_or(Integers{})) {
    axes.push_back(normalized_axis(axis, from.rank()));
  }
  if (axes.rank() == 0) axes = identity_order(from.rank());
  require(std::ssize(scales) + std::ssize(sizes) == axes.rank(),
          "the scales or sizes do not fit the shape ", from);

  Scaling scaling{from};
  scaling.scales.fill(1);
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t axis = axes[i];
    if (scales.empty() && sizes[i] == from[axis]) continue;
    const auto size = static_cast<float>(from[axis]);
    const float scale = scales.empty() ? static_cast<float>(sizes[i]) / size : scales[i];
    require(scale > 0 && scale * size < static_cast<float>(max_elements), "the scale ", scale,
            " is out of range");
    scaling.scales[axis] = scale;
    scaling.sizes[axis] = scales.empty() ? sizes[i] : static_cast<int64_t>(scale * size);
  }
  if (scales.empty()) keep_aspect_ratio(c, axes, scaling);
  return scaling;
}

/// The node's way of resizing, with the axes `y` and `x` for height and width.
Resize resize_of(const Conversion& c, const Scaling& scaling, int y, int x) {
  Resize op{{small_integer(scaling.sizes[y]), small_integer(scaling.sizes[x])},
            {scaling.scales[y], scaling.scales[x]},
            c.choice<Interpolation>("mode", "nearest")};
  if (c.opset >= 11) {
    op.coordinates = c.choice<Coordinates>("coordinate_transformation_mode", "half_pixel");
    op.rounding = c.choice<Rounding>("nearest_mode", "round_prefer_floor");
    op.cubic_coefficient = c.real("cubic_coeff_a", op.cubic_coefficient);
    op.excludes_outside = c.flag("exclude_outside");
  } else if (op.keeps_scale() && std::min(op.scales[0], op.scales[1]) < 1) {
    require_support(std::max(op.scales[0], op.scales[1]) <= 1,
                    "shrinking one axis and enlarging the other");
    op.rounding = Rounding::ceil;
  }
  return op;
}

/// For each output position in turn, equally many input positions and their weights.
struct Filter {
  Integers indices;
  std::vector<float> weights;
};

Filter plain_filter(const Resize& op, int64_t size) {
  Filter filter;
  for (int64_t position = 0; position < op.sizes[0]; ++position) {
    const auto [count, index, weight] = op.taps(0, position, size);
    filter.indices.insert(filter.indices.end(), index.begin(), index.begin() + count);
    filter.weights.insert(filter.weights.end(), weight.begin(), weight.begin() + count);
  }
  return filter;
}

/// The kernel is as much wider as the axis shrinks.
Filter antialiasing_filter(const Resize& op, int64_t size) {
  const bool cubic = op.interpolation == Interpolation::cubic;
  const float radius = cubic ? 2 : 1;
  const float reach = radius / op.scales[0];
  const auto count = static_cast<int64_t>(std::ceil(2 * reach));
  check_shape({op.sizes[0], count});
  Filter filter;
  for (int64_t position = 0; position < op.sizes[0]; ++position) {
    const float x = op.source(0, static_cast<float>(position), static_cast<float>(size - 1));
    const auto first = static_cast<int64_t>(std::floor(x - reach)) + 1;
    for (int64_t at = first; at < first + count; ++at) {
      const float d = std::min(std::abs(static_cast<float>(at) - x) * op.scales[0], radius);
      const float weight = cubic ? cubic_weight(d, op.cubic_coefficient) : 1 - d;
      filter.indices.push_back(std::clamp<int64_t>(at, 0, size - 1));
      filter.weights.push_back(op.excludes_outside && filter.indices.back() != at ? 0 : weight);
    }
    const std::span weights = std::span(filter.weights).last(count);
    const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
    for (float& weight : weights) weight /= total;
  }
  return filter;
}

/// Every kind of resizing is separable, so this serves wherever the IR's Resize does not.
ValueId resize_axis(Conversion& c, ValueId x, const Scaling& scaling, int axis) {
  const Resize op = resize_of(c, scaling, axis, axis);
  Shape shape = c.b.shape(x);
  const auto [outer, size, inner] = AroundAxis(shape, axis);
  const bool widens = c.flag("antialias") && !op.keeps_scale() && op.scales[0] < 1;
  const Filter filter = widens ? antialiasing_filter(op, size) : plain_filter(op, size);
  const ValueId indices =
      c.b.constant(Tensor::integers({std::ssize(filter.indices)}, filter.indices));
  x = c.b.add(Gather{axis}, {x, indices});
  if (op.keeps_scale()) return x;
  shape[axis] = op.sizes[0];
  const int64_t taps = std::ssize(filter.indices) / shape[axis];
  const ValueId weights = c.b.constant(Tensor::floats({shape[axis], taps, 1}, filter.weights));
  x = c.b.binary(BinaryFunction::multiply, c.b.reshape(x, {outer, shape[axis], taps, inner}),
                 weights);
  return c.b.reshape(c.b.add(Reduce{Reduction::sum, 2}, {x}), shape);
}

/// Resizes all but the first axis of a signal or an image, whose channels come first or last.
ValueId resize_image(Conversion& c, Scaling scaling) {
  const Shape wanted = scaling.sizes;
  Shape from = c.shape(0);
  if (from.rank() == 3) {
    from.push_back(1);
    scaling.sizes.push_back(1);
  }
  ValueId x = c.b.reshape(c.input(0), from);
  if (scaling.scales[1] == 1) return c.b.reshape(c.b.add(resize_of(c, scaling, 2, 3), {x}), wanted);
  x = c.b.add(resize_of(c, scaling, 1, 2), {c.b.transpose(x, nhwc_to_nchw())});
  return c.b.reshape(c.b.transpose(x, nchw_to_nhwc()), wanted);
}

ValueId resize_clip(Conversion& c, const Scaling& scaling) {
  ValueId x = scaling.scales[2] == 1 ? c.input(0) : resize_axis(c, c.input(0), scaling, 2);
  const auto [n, channels, length, height, width] = c.b.shape(x).as<5>();
  x = c.b.reshape(moved_axis(c.b, x, 2, 1), {n * length, channels, height, width});
  x = c.b.add(resize_of(c, scaling, 3, 4), {x});
  x = c.b.reshape(x, {n, length, channels, scaling.sizes[3], scaling.sizes[4]});
  return moved_axis(c.b, x, 1, 2);
}

ValueId resize(Conversion& c) {
  const Scaling scaling = read_scaling(c);
  const Type type = c.b.type(c.input(0));
  const int rank = type.shape.rank();
  const bool copies = resize_of(c, scaling, 0, 0).keeps_scale();
  require_support(copies || type.is_real(), "interpolating ", type.dtype);
  check_shape(scaling.sizes);
  if (scaling.sizes.product() == 0) return zeros(c.b, scaling.sizes, type.dtype);

  const auto& scales = scaling.scales;
  const bool antialiased =
      c.flag("antialias") && *std::min_element(scales.begin(), scales.end()) < 1;
  if (type.is_real() && !antialiased && scales[0] == 1) {
    const bool keeps_channels = scales[1] == 1 || scales[3] == 1;
    if ((rank == 3 || rank == 4) && keeps_channels) return resize_image(c, scaling);
    if (rank == 5 && scales[1] == 1) return resize_clip(c, scaling);
  }
  ValueId x = c.input(0);
  for (int axis = 0; axis < rank; ++axis) {
    if (scales[axis] != 1) x = resize_axis(c, x, scaling, axis);
  }
  return x;
}

ValueId grid_sample(Conversion& c) {
  require_support(c.shape(0).rank() == 4, "sampling other than 2-D images");
  // Before opset 20 the modes are `bilinear` and `bicubic`.
  const std::string mode = c.text("mode", "linear");
  const auto interpolation = enum_named<Interpolation>(mode.substr(mode.starts_with("bi") ? 2 : 0));
  require_support(interpolation.has_value(), "the mode `", mode, "`");
  const GridSample op{*interpolation, c.choice<Surround>("padding_mode", "zeros"),
                      c.flag("align_corners")};
  return c.b.add(op, {c.float_input(), c.input(1)});
}

/// One row (x, y, 1) or (x, y, z, 1) for each pixel's centre, where the image spans -1 to 1.
Tensor pixel_centres(const Shape& sizes, bool aligns_corners) {
  check_shape(sizes);
  Tensor centres = blank_table(Type::float32({sizes.product(), sizes.rank() + 1}));
  float* next = centres.mutable_view().as<float>();
  for (int64_t pixel = 0; pixel < sizes.product(); ++pixel) {
    for (int64_t axis = sizes.rank() - 1, rest = pixel; axis >= 0; rest /= sizes[axis--]) {
      const auto at = static_cast<float>(rest % sizes[axis]);
      const auto size = static_cast<float>(sizes[axis]);
      *next++ = (aligns_corners ? 2 * at / std::max(size - 1, 1.0F) : (2 * at + 1) / size) - 1;
    }
    *next++ = 1;
  }
  return centres;
}

ValueId affine_grid(Conversion& c) {
  const Integers listed = c.constant_integers(1);
  const Shape size(listed.begin(), listed.end());
  const int axes = size.rank() - 2;
  check_shape(size);
  require(axes > 0 && c.shape(0) == Shape{size[0], axes, axes + 1}, "matrices of shape ",
          c.shape(0), " do not fit the size ", size);
  const Shape sizes = size.part(2, size.rank());
  const ValueId centres = c.b.constant(pixel_centres(sizes, c.flag("align_corners")));
  Shape shape{size[0]};
  for (const int64_t length : sizes) shape.push_back(length);
  shape.push_back(axes);
  return c.b.reshape(matrix_product(c.b, centres, moved_axis(c.b, c.float_input(), 2, 1)), shape);
}

ValueId roi_align(Conversion& c) {
  const std::string mode = c.text("mode", "avg");
  require_support(mode == "avg" || mode == "max", "the mode `", mode, "`");
  const std::string coordinates =
      c.text("coordinate_transformation_mode", c.opset < 16 ? "output_half_pixel" : "half_pixel");
  const RoiAlign op{mode == "max" ? Pooling::max : Pooling::average,
                    small_integer(c.integer("output_height", 1)),
                    small_integer(c.integer("output_width", 1)),
                    small_integer(c.integer("sampling_ratio", 0)),
                    c.real("spatial_scale", 1),
                    coordinates == "half_pixel"};
  return c.b.add(op, {c.float_input(), c.input(1), index_input(c, 2)});
}

}  // namespace

Converters sampling_converters() {
  return {
      {"AffineGrid", affine_grid}, {"GridSample", grid_sample}, {"Resize", resize},
      {"RoiAlign", roi_align},     {"Upsample", resize},
  };
}

}  // namespace edgewise::onnx_format
