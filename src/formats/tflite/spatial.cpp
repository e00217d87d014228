#include "formats/tflite/converters.h"

// Operators on images. The file's are NHWC and ours are NCHW.

namespace edgewise::tflite_format {
namespace {

bool pads_to_same(const Table& options) {
  const auto padding = options.scalar<Border>(padding_field);
  require(padding <= Border::valid, "the padding is neither SAME nor VALID");
  return padding == Border::same;
}

/// `window` with the strides and the padding that the options give it on the NHWC `image`.
Window placed(Window window, const Table& options, const Shape& image) {
  const auto [n, height, width, channels] = image.as<4>();
  window.y.stride = options.scalar<int32_t>(stride_y_field);
  window.x.stride = options.scalar<int32_t>(stride_x_field);
  if (!pads_to_same(options)) return window;
  return {padded_to_same(window.y, height), padded_to_same(window.x, width)};
}

/// A convolution's attributes and constants in our form.
struct Layer {
  Conv conv;
  ValueId weights;
  ValueId bias;
  Activation activation;
};

/// Leaves the strides, dilations and padding to be set.
Layer layer_of(Conversion& c, size_t data, size_t bias_index, const Permutation& to_our_order) {
  const ValueId weights = c.b.transpose(c.weights(data, 1), to_our_order);
  const auto [filters, channels, height, width] = c.b.shape(weights).as<4>();
  const ValueId bias = c.bias(data, 1, bias_index, filters);
  require_support(c.b.graph.constant(weights) != nullptr && c.b.graph.constant(bias) != nullptr,
                  "computing the weights or the bias at run time");
  require(channels > 0, "the weights are empty");
  const Window window{{small_integer(height)}, {small_integer(width)}};
  return {{window, small_integer(c.shape(data).as<4>()[3] / channels)}, weights, bias, {}};
}

Layer convolution_of(Conversion& c) {
  const bool depthwise = c.node.op_type == "DEPTHWISE_CONV_2D";
  const Table options = c.options(depthwise ? Options::depthwise_conv : Options::conv);
  const int activation_field =
      depthwise ? int{depthwise_options::activation} : int{conv_options::activation};
  Layer layer = layer_of(c, 0, 2, depthwise ? Permutation{3, 0, 1, 2} : nhwc_to_nchw());
  Window& window = layer.conv.window;
  layer.activation = options.scalar<Activation>(activation_field);
  window.x.dilation = options.scalar<int32_t>(activation_field + 1, 1);
  window.y.dilation = options.scalar<int32_t>(activation_field + 2, 1);
  window = placed(window, options, c.shape(0));
  return layer;
}

ValueId convolution(Conversion& c) {
  const Layer layer = convolution_of(c);
  return on_image(c, layer.conv, {c.float_input(), layer.weights, layer.bias}, layer.activation);
}

/// `slide` goes over the result as a convolution would. Crops or extends the end to fit `to`.
Slide transposed(Slide slide, int64_t from, int64_t to) {
  slide.check();
  slide.pad_after = small_integer((from - 1) * slide.stride + slide.kernel - slide.pad_before - to);
  return slide;
}

ValueId transposed_convolution(Conversion& c) {
  const Table options = c.options(Options::transpose_conv);
  const Layer layer = layer_of(c, 2, 3, nhwc_to_nchw());
  const Shape from = c.shape(2);
  const Shape to = c.per_axis(0);
  check_shape(to);
  const auto [y, x] = placed(layer.conv.window, options, to);
  require(to[0] == from[0] && to[3] == c.b.shape(layer.weights)[0], "the output shape ", to,
          " does not fit the input and the weights");
  const ConvTranspose op{{transposed(y, from[1], to[1]), transposed(x, from[2], to[2])}};
  return on_image(c, op, {c.float_input(2), layer.weights, layer.bias},
                  options.scalar<Activation>(conv_options::activation));
}

template <Pooling Kind>
ValueId pool(Conversion& c) {
  const Table options = c.options(Options::pool);
  const Window window{{options.scalar<int32_t>(pool_options::height)},
                      {options.scalar<int32_t>(pool_options::width)}};
  return on_image(c, Pool{Kind, placed(window, options, c.shape(0))}, {c.float_input()},
                  options.scalar<Activation>(pool_options::activation));
}

/// A resize to the size in input 1.
Resize resize_of(Conversion& c, Options kind, Coordinates half_pixel) {
  const auto from = c.shape(0).as<4>();
  const auto to = c.per_axis(1).as<2>();
  Resize resize;
  for (const int axis : {0, 1}) {
    require(from[axis + 1] > 0 && to[axis] > 0, "sizes must be positive");
    resize.sizes[axis] = small_integer(to[axis]);
    resize.scales[axis] = static_cast<float>(to[axis]) / static_cast<float>(from[axis + 1]);
  }
  check_shape({from[0], to[0], to[1], from[3]});
  const bool corners = c.options(kind).flag(corners_field(kind));
  const bool centres = c.options(kind).flag(corners_field(kind) + 1);
  require_support(!(corners && centres), "align_corners together with half_pixel_centers");
  if (corners) resize.coordinates = Coordinates::align_corners;
  if (centres) resize.coordinates = half_pixel;
  return resize;
}

ValueId resize_bilinear(Conversion& c) {
  Resize resize = resize_of(c, Options::resize_bilinear, Coordinates::half_pixel);
  resize.interpolation = Interpolation::linear;
  return on_image(c, resize, {c.float_input()});
}

ValueId resize_nearest(Conversion& c) {
  Resize resize = resize_of(c, Options::resize_nearest, Coordinates::tf_half_pixel_for_nn);
  if (resize.coordinates == Coordinates::align_corners) {
    resize.rounding = Rounding::round_prefer_ceil;
  }
  ValueId x = c.input(0);
  bool same = c.b.type(x).dtype == DType::float32;
  std::array<Integers, 2> cells;
  for (const int axis : {0, 1}) {
    const int64_t from = c.shape(0)[axis + 1];
    cells[axis] = nearest_cells(resize.coordinates, from, resize.sizes[axis]);
    for (int64_t i = 0; same && i < resize.sizes[axis]; ++i) {
      same = resize.taps(axis, i, from).index[0] == cells[axis][i];
    }
  }
  if (same) return on_image(c, resize, {x});
  for (const int axis : {0, 1}) {
    const ValueId indices = c.b.constant(Tensor::integers({resize.sizes[axis]}, cells[axis]));
    x = c.b.add(Gather{axis + 1}, {x, indices});
  }
  return x;
}

template <Shuffling Function, Options Kind>
ValueId shuffle(Conversion& c) {
  return on_image(c, Shuffle{Function, c.options(Kind).scalar<int32_t>(0)}, {c.input(0)});
}

/// The builtin node that gives input 0, if there is one.
std::optional<Conversion> producer_of(const Conversion& c) {
  const std::optional<size_t> index = c.input_tensor(0).producer;
  if (!index || c.file.nodes[*index].is_custom) return std::nullopt;
  return Conversion{c.b, c.file, c.values, c.file.nodes[*index]};
}

}  // namespace

ValueId on_image(Conversion& c, const Operator& op, std::vector<ValueId> inputs,
                 Activation activation) {
  require(c.b.shape(inputs[0]).rank() == 4, "expected 4 axes, found ", c.b.shape(inputs[0]));
  inputs[0] = c.b.transpose(inputs[0], nhwc_to_nchw());
  const ValueId result = c.rounded(c.activated(c.b.add(op, std::move(inputs)), activation));
  c.is_rounded = true;
  return c.b.transpose(result, nchw_to_nhwc());
}

std::optional<ValueId> dilated_convolution(Conversion& c) {
  std::optional<Conversion> middle = producer_of(c);
  if (!middle ||
      (middle->node.op_type != "CONV_2D" && middle->node.op_type != "DEPTHWISE_CONV_2D")) {
    return std::nullopt;
  }
  const std::optional<Conversion> first = producer_of(*middle);
  const Integers block = c.integers(1);
  if (!first || first->node.op_type != "SPACE_TO_BATCH_ND" || block.size() != 2 ||
      first->integers(1) != block || levels_of(c.input_tensor(0)) != levels_of(c.output_tensor())) {
    return std::nullopt;
  }
  Layer layer = convolution_of(*middle);
  const auto pads = first->per_axis(2).as<4>();
  const auto crops = c.per_axis(2).as<4>();
  for (const size_t axis : {0, 1}) {
    Slide& slide = axis == 0 ? layer.conv.window.y : layer.conv.window.x;
    if (slide.stride != 1 || slide.dilation != 1 || slide.pads()) return std::nullopt;
    slide.dilation = small_integer(block[axis]);
    slide.pad_before = small_integer(pads[2 * axis] - crops[2 * axis]);
    slide.pad_after = small_integer(pads[2 * axis + 1] - crops[2 * axis + 1]);
    if (slide.pad_before < 0 || slide.pad_after < 0) return std::nullopt;
  }
  c.b.origin.sources = {first->node.name, middle->node.name, c.node.name};
  return on_image(c, layer.conv, {first->input(0), layer.weights, layer.bias}, layer.activation);
}

ValueId transposed_convolution_with_bias(Conversion& c) {
  // MediaPipe stores its own struct as it is in memory.
  struct {
    int32_t padding;
    int32_t stride_x;
    int32_t stride_y;
  } options{};
  enum { same = 1, valid };
  require(c.node.custom_options.size() >= sizeof options, "its options are missing");
  std::memcpy(&options, c.node.custom_options.data(), sizeof options);
  require(options.padding == same || options.padding == valid,
          "the padding is neither SAME nor VALID");

  const Layer layer = layer_of(c, 0, 2, nhwc_to_nchw());
  const Shape declared = declared_shape(c.output_tensor());
  const auto placed_on = [&](Slide slide, int32_t stride, int axis) {
    slide.stride = stride;
    slide.check();
    const int64_t from = c.shape(0)[axis];
    // A convolution takes several sizes to `from`. The file says which of them is meant.
    const int64_t least = (from - 1) * stride + (options.padding == same ? 1 : slide.kernel);
    int64_t to = options.padding == same ? from * stride : least;
    if (declared.rank() == 4 && !c.output_tensor().is_free(axis) && declared[axis] >= least &&
        declared[axis] < least + stride) {
      to = declared[axis];
    }
    return transposed(options.padding == same ? padded_to_same(slide, to) : slide, from, to);
  };
  const ConvTranspose op{{placed_on(layer.conv.window.y, options.stride_y, 1),
                          placed_on(layer.conv.window.x, options.stride_x, 2)}};
  return on_image(c, op, {c.float_input(), layer.weights, layer.bias});
}

Converters spatial_converters() {
  return {
      {"AVERAGE_POOL_2D", pool<Pooling::average>},
      {"CONV_2D", convolution},
      {"DEPTHWISE_CONV_2D", convolution},
      {"DEPTH_TO_SPACE", shuffle<Shuffling::depth_to_space, Options::depth_to_space>},
      {"MAX_POOL_2D", pool<Pooling::max>},
      {"RESIZE_BILINEAR", resize_bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", resize_nearest},
      {"SPACE_TO_DEPTH", shuffle<Shuffling::space_to_depth, Options::space_to_depth>},
      {"TRANSPOSE_CONV", transposed_convolution},
  };
}

}  // namespace edgewise::tflite_format
