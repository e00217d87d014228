#include <limits>

#include "formats/tflite/writer/spelling.h"
#include "ir/emulator.h"

// Operators on images, which are NHWC here.

namespace edgewise::tflite_format {
namespace {

struct WindowPadding {
  TensorId image;
  Settings options;
};

/// Leaves the padding to the operator where `border` is given, and else adds a border of `value`.
WindowPadding place(Draft& d, TensorId x, Options kind, const Window& w,
                    std::optional<Border> border, float value) {
  if (!border) {
    x = d.pad(x, {0, w.y.pad_before, w.x.pad_before, 0}, {0, w.y.pad_after, w.x.pad_after, 0},
              value);
  }
  return {x,
          {kind,
           {{padding_field, border.value_or(Border::valid)},
            {stride_x_field, w.x.stride},
            {stride_y_field, w.y.stride}}}};
}

/// Ethos-U55 and U65 take such a window only without padding of its own.
bool has_long_stride(const Window& window) {
  return std::max(window.y.stride, window.x.stride) > 3;
}

std::optional<Border> border_on(const Window& window, const Shape& image) {
  const std::optional<Border> border = border_of(window, image[1], image[2]);
  return border == Border::same && has_long_stride(window) ? std::nullopt : border;
}

/// The window's padding as concatenations. Vela 5.2.0 would merge a PAD into a convolution with a
/// long stride, and then fail.
TensorId joined_with_zeros(Draft& d, TensorId x, const Window& window) {
  for (const int axis : {1, 2}) {
    const Slide& slide = axis == 1 ? window.y : window.x;
    const auto with_length = [&](int64_t length) {
      Type type = d.type(x);
      type.shape[axis] = length;
      return type;
    };
    const auto zeros = [&](int64_t length) {
      const Type type = with_length(length);
      return d.stored_as(d.constant(Tensor(Type::float32(type.shape))), type);
    };
    x = spell(Concat{axis}, {d,
                             {zeros(slide.pad_before), x, zeros(slide.pad_after)},
                             with_length(slide.padded(d.shape(x)[axis]))});
  }
  return x;
}

/// Weights with a zero point exist only in TFLite's older kernels, where all is uint8.
Type as_uint8(Type type) {
  type.dtype = DType::uint8;
  type.quantization->zero_point -= INT8_MIN;
  return type;
}

struct Operands {
  TensorId x;
  TensorId weights;
  TensorId bias;
  Type result;
};

/// TFLite's integer convolutions cannot give floats, so such a layer computes in float.
Operands operands_of(const Spelling& s) {
  Draft& d = s.d;
  const Type weights = d.type(s.inputs[1]);
  if (!weights.is_quantized()) {
    return {s.reals(), s.inputs[1], s.inputs[2], Type::float32(s.result.shape)};
  }
  Quantization steps{weights.quantization->scales};
  for (float& scale : steps.scales) scale *= d.type(s.inputs[0]).quantization->scale();
  const Tensor sums = *d.tensors[s.inputs[2]].data;
  if (!s.is_integer()) {
    Tensor bias = sums.converted(DType::float32);
    for (int64_t i = 0; i < bias.elements(); ++i) bias.mutable_values<float>()[i] *= steps.scale(i);
    return {s.reals(0), s.reals(1), d.constant(bias), s.storage()};
  }
  const TensorId bias = d.constant(sums);
  d.tensors[bias].type.quantization = steps;
  if (weights.quantization->zero_point == 0) return {s.inputs[0], s.inputs[1], bias, s.result};
  Tensor levels(Type{DType::uint8, weights.shape, {}}, d.tensors[s.inputs[1]].data->bytes());
  for (uint8_t& byte : levels.mutable_values<uint8_t>()) byte ^= 0x80U;
  const TensorId shifted = d.constant(levels);
  d.tensors[shifted].type = as_uint8(weights);
  return {d.stored_as(s.inputs[0], as_uint8(d.type(s.inputs[0]))), shifted, bias,
          as_uint8(s.result)};
}

/// Joins what each tap of the window sees of an image that is already padded.
TensorId over_taps(Draft& d, std::string_view builtin, TensorId x, const Window& window,
                   const Shape& result) {
  for (const int axis : {1, 2}) {
    const Slide& slide = axis == 1 ? window.y : window.x;
    const auto tap = [&, from = x](int64_t i) {
      return d.slice(
          from,
          Slice::whole(d.shape(from)).along(axis, i * slide.dilation, result[axis], slide.stride));
    };
    x = tap(0);
    for (int64_t i = 1; i < slide.kernel; ++i) x = d.map(builtin, x, tap(i));
  }
  return x;
}

TensorId pooled(const Spelling& s, Pooling kind, TensorId x, const Window& window,
                std::optional<Border> border) {
  const bool is_max = kind == Pooling::max;
  const bool dilated = window.y.dilation > 1 || window.x.dilation > 1;
  auto [image, options] = place(s.d, x, Options::pool, window, dilated ? std::nullopt : border,
                                is_max ? std::numeric_limits<float>::lowest() : 0);
  if (dilated && is_max) return over_taps(s.d, "MAXIMUM", image, window, s.result.shape);
  if (dilated) {
    const TensorId sum = over_taps(s.d, "ADD", s.d.reals(image), window, s.result.shape);
    return s.d.map("MUL", sum, s.d.number(1 / static_cast<float>(window.taps())));
  }
  options.fields[pool_options::width] = window.x.kernel;
  options.fields[pool_options::height] = window.y.kernel;
  return s.d.add(is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {image},
                 s.d.type(x).with_shape(s.result.shape), options);
}

/// What turns an average over all taps into the pool's own, for each output pixel.
Tensor corrections(const Pool& pool, const Shape& from, const Shape& to) {
  Tensor factors(Type::float32({1, to[1], to[2], 1}));
  for (int64_t i = 0; i < factors.elements(); ++i) {
    const int64_t divisor =
        pool.taps(0, i / to[2], from[1]).divisor * pool.taps(1, i % to[2], from[2]).divisor;
    factors.mutable_values<float>()[i] =
        static_cast<float>(pool.window.taps()) / static_cast<float>(divisor);
  }
  return factors;
}

/// One axis of any resize, as a weighted sum of picked rows or columns.
TensorId resampled(Draft& d, const Resize& op, int axis, TensorId x) {
  const int64_t from = d.shape(x)[axis + 1];
  const int64_t to = op.sizes[axis];
  std::optional<TensorId> sum;
  for (int tap = 0; tap < op.taps(axis, 0, from).count; ++tap) {
    Integers positions(to);
    Tensor weights(Type::float32(axis == 0 ? Shape{1, to, 1, 1} : Shape{1, 1, to, 1}));
    for (int64_t i = 0; i < to; ++i) {
      const Resize::Taps taps = op.taps(axis, i, from);
      positions[i] = taps.index[tap];
      weights.mutable_values<float>()[i] = taps.weight[tap];
    }
    const TensorId picked = d.pick(x, axis + 1, positions);
    if (op.keeps_scale()) return picked;
    const TensorId part = d.map("MUL", picked, d.constant(weights));
    sum = sum ? d.map("ADD", *sum, part) : part;
  }
  return sum.value();
}

/// The weights [M,C,kh,kw] with zeros between dilated taps.
Tensor without_dilation(const Tensor& weights, const Window& w) {
  const auto [filters, channels, height, width] = weights.shape().as<4>();
  Tensor result(Type::float32({filters, channels, w.y.extent(), w.x.extent()}));
  Strides strides = dense_strides(result.shape());
  strides[2] *= w.y.dilation;
  strides[3] *= w.x.dilation;
  kernels::copy_strided(weights.shape(), sizeof(float), weights.view().data(),
                        dense_strides(weights.shape()), result.mutable_view().data(), strides);
  return result;
}

/// The weights of groups as those of one group, with zeros between channels that never meet.
Tensor without_groups(const Tensor& weights, int64_t groups) {
  Shape shape = weights.shape();
  const int64_t depth = shape.part(1, 4).product();
  shape[1] *= groups;
  Tensor result(Type::float32(shape));
  for (int64_t filter = 0; filter < shape[0]; ++filter) {
    const int64_t group = filter / (shape[0] / groups);
    std::copy_n(&weights.values<float>()[filter * depth], depth,
                &result.mutable_values<float>()[(filter * groups + group) * depth]);
  }
  return result;
}

}  // namespace

TensorId spell(const Conv& op, const Spelling& s) {
  Draft& d = s.d;
  const Operands in = operands_of(s);
  const bool depthwise = op.groups > 1 && s.shape(1)[1] == 1;
  std::optional<Border> border = border_on(op.window, s.shape());
  const bool joins_border = !border && in.result.is_quantized() && has_long_stride(op.window);
  if (joins_border) border = Border::valid;
  auto [image, options] =
      place(d, joins_border ? joined_with_zeros(d, in.x, op.window) : in.x,
            depthwise ? Options::depthwise_conv : Options::conv, op.window, border, 0);
  const TensorId weights =
      d.transpose(in.weights, depthwise ? Permutation{1, 2, 3, 0} : nchw_to_nhwc());
  if (depthwise) {
    d.tensors[weights].quantized_axis = 3;
    options.fields[depthwise_options::multiplier] = static_cast<int32_t>(s.shape(1)[0] / op.groups);
    options.fields[depthwise_options::dilation_x] = op.window.x.dilation;
    options.fields[depthwise_options::dilation_y] = op.window.y.dilation;
  } else {
    options.fields[conv_options::dilation_x] = op.window.x.dilation;
    options.fields[conv_options::dilation_y] = op.window.y.dilation;
  }
  return d.add(depthwise ? "DEPTHWISE_CONV_2D" : "CONV_2D", {image, weights, in.bias}, in.result,
               options);
}

/// Its operands are NCHW, even here.
TensorId spell(const ConvTranspose& op, const Spelling& s) {
  Draft& d = s.d;
  const TensorId x = d.reals(d.transpose(s.inputs[0], nchw_to_nhwc()));
  require_support(d.tensors[s.inputs[1]].data.has_value(), "computing the weights at run time");
  const Tensor weights =
      without_groups(without_dilation(*d.tensors[s.inputs[1]].data, op.window), op.groups);
  const Shape wanted = permute(s.result.shape, nchw_to_nhwc());
  const auto& [along_y, along_x] = op.window;
  const auto is_same = [&](const Slide& slide, int axis) {
    return wanted[axis] == d.shape(x)[axis] * slide.stride &&
           slide.pad_before == padded_to_same(slide, wanted[axis]).pad_before;
  };
  const bool same = is_same(along_y, 1) && is_same(along_x, 2);
  // Otherwise all of it is computed and then cropped. A border of zeros makes it reach further.
  const auto border = [](const Slide& slide) {
    return ceil_div(std::max(-slide.pad_after, 0), slide.stride);
  };
  const TensorId source =
      same ? x : d.pad(x, {0, 0, 0, 0}, {0, border(along_y), border(along_x), 0}, 0);
  Shape full = wanted;
  Slice crop = Slice::whole(wanted);
  for (int axis = 1; !same && axis <= 2; ++axis) {
    const Slide& slide = axis == 1 ? along_y : along_x;
    full[axis] = (d.shape(source)[axis] - 1) * slide.stride + slide.extent();
    crop.starts[axis] = slide.pad_before;
  }
  const Settings options =
      place(d, source, Options::transpose_conv, op.window, same ? Border::same : Border::valid, 0)
          .options;
  const TensorId result = d.add(
      "TRANSPOSE_CONV",
      {d.integers(full), d.transpose(d.constant(weights), nchw_to_nhwc()), source, s.inputs[2]},
      Type::float32(full), options);
  return d.transpose(d.stored_as(d.slice(result, crop), s.result), nhwc_to_nchw());
}

TensorId spell(const Pool& op, const Spelling& s) {
  const Shape from = s.shape();
  const Window window = with_overhang(op, from[1], from[2]);
  if (op.kind == Pooling::max) {
    return pooled(s, op.kind, s.inputs[0], window, border_on(window, from));
  }
  const bool pads = window.y.pads() || window.x.pads();
  if (!pads && window.y.kernel == from[1] && window.x.kernel == from[2]) {
    return reduced(s.d, "MEAN", s.operand(), {1, 2}, s.storage());
  }
  const std::optional<Border> border = border_of(window, from[1], from[2]);
  const bool own_padding_counts = op.counts_padding && (op.window.y.pads() || op.window.x.pads());
  const bool dilated = window.y.dilation > 1 || window.x.dilation > 1;
  if (border && !own_padding_counts && !dilated) {
    return pooled(s, op.kind, s.operand(), window, border);
  }
  const Tensor factors = corrections(op, from, s.result.shape);
  const auto values = factors.values<float>();
  if (std::ranges::all_of(values, [](float f) { return f == 1; })) {
    return pooled(s, op.kind, s.operand(), window, std::nullopt);
  }
  const TensorId over_all_taps = pooled(s, op.kind, s.reals(), window, std::nullopt);
  return s.d.map("MUL", over_all_taps, s.d.constant(factors));
}

TensorId spell(const Resize& op, const Spelling& s) {
  const std::optional<Coordinates> mode = coordinates_of(op, s.shape()[1], s.shape()[2]);
  const bool nearest = op.keeps_scale();
  const TensorId x = nearest || (mode && s.is_integer()) ? s.inputs[0] : s.reals();
  if (!mode) return resampled(s.d, op, 1, resampled(s.d, op, 0, x));
  const Options kind = nearest ? Options::resize_nearest : Options::resize_bilinear;
  const bool corners = mode == Coordinates::align_corners;
  const bool centres = !corners && mode != Coordinates::asymmetric;
  return s.d.add(nearest ? "RESIZE_NEAREST_NEIGHBOR" : "RESIZE_BILINEAR",
                 {x, s.d.integers({op.sizes[0], op.sizes[1]})},
                 s.d.type(x).with_shape(s.result.shape),
                 {kind, {{corners_field(kind), corners}, {corners_field(kind) + 1, centres}}});
}

}  // namespace edgewise::tflite_format
