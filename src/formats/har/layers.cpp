#include "formats/har/layers.h"

#include "base/reflect.h"
#include "tensor/npy.h"

namespace edgewise::har_format {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;
using onnx_format::Integers;
using onnx_format::require_support;

struct Conversion {
  LayerImporter& importer;
  Builder& b;
  const File& file;
  const Layer& layer;
  std::vector<ValueId> inputs;

  ValueId input(size_t index = 0) const {
    require(index < inputs.size(), "it lacks input ", index);
    return inputs[index];
  }
  Shape shape() const { return b.shape(input()); }
  Shape result() const { return planar(layer.shapes[0]); }
  template <class T>
  T stated(std::string_view name, const T& fallback) const {
    return layer.parameters.find(name) != nullptr ? read_field<T>(layer.parameters, name)
                                                  : fallback;
  }
  std::string word(std::string_view name, const char* fallback = "") const {
    return stated<std::string>(name, fallback);
  }
  /// The height and the width in a list of four.
  Integers sides(std::string_view name, size_t first) const {
    const auto all = stated<std::array<int32_t, 4>>(name, {1, 1, 1, 1});
    return {all[first], all[first + 1]};
  }
  Tensor array(std::string_view name) const {
    const auto found = file.arrays.find(cat(layer.node.name, "/", name, ":0.npy"));
    require(found != file.arrays.end(), "the archive lacks its `", name, "`");
    return from_npy(found->second.read());
  }
  ValueId weights(std::string_view name, const Shape& own) const {
    return importer.weights(array(name), own);
  }
  ValueId per_channel(std::string_view name) const {
    return onnx_format::along_axis(b, weights(name, {result().part(1, 2).product()}), 1,
                                   result().rank());
  }
  float number(std::string_view name) const { return b.graph.number(weights(name, {})).value(); }
};

onnx_format::Attributes window_of(const Conversion& c, const Integers& kernel) {
  const Integers dilations = c.sides("dilations", 1);
  onnx_format::Attributes attributes{
      {"kernel_shape", kernel}, {"strides", c.sides("strides", 1)}, {"dilations", dilations}};
  const std::string padding = c.word("padding", "VALID");
  const int64_t rows = (kernel[0] - 1) * dilations[0];
  const int64_t columns = (kernel[1] - 1) * dilations[1];
  require_support(padding == "VALID" || padding == "SAME" || padding == "SAME_TENSORFLOW",
                  "the padding ", padding);
  if (padding == "SAME") {
    attributes["pads"] = Integers{rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
  }
  if (padding == "SAME_TENSORFLOW") attributes["auto_pad"] = std::string("SAME_UPPER");
  return attributes;
}

ValueId convolve(const Conversion& c) {
  const Integers kernel = c.sides("kernel_shape", 0);
  const int64_t channels = c.shape().as<4>()[1];
  const int64_t filters = c.result().as<4>()[1];
  const int64_t groups = c.layer.type == "dw" ? channels : c.stated("groups", 1);
  require(groups > 0, "`groups` must be positive");
  auto attributes = window_of(c, kernel);
  attributes["group"] = groups;
  const ValueId stored = c.weights("kernel", {kernel[0], kernel[1], channels / groups, filters});
  return c.importer.onnx(
      "Conv", {c.input(), c.b.transpose(stored, {3, 2, 0, 1}), c.weights("bias", {filters})},
      attributes);
}

ValueId dense(const Conversion& c) {
  const int64_t depth = c.shape().product();
  const int64_t units = c.result().product();
  const ValueId x = c.shape().rank() == 4 ? c.b.transpose(c.input(), nchw_to_nhwc()) : c.input();
  return c.importer.onnx("Gemm", {c.b.reshape(x, {1, depth}), c.weights("kernel", {depth, units}),
                                  c.weights("bias", {units})});
}

ValueId pool(const Conversion& c) {
  auto attributes = window_of(c, c.sides("kernel_shape", 1));
  const bool pads = c.word("padding", "VALID") != "VALID";
  require_support(
      c.layer.type == "maxpool" || !pads || c.layer.parameters.find("count_include_pad") != nullptr,
      "an average whose divisor at the border is not stated");
  attributes["count_include_pad"] = int64_t{c.stated("count_include_pad", false) ? 1 : 0};
  return c.importer.onnx(c.layer.type == "maxpool" ? "MaxPool" : "AveragePool", {c.input()},
                         attributes);
}

ValueId resize(const Conversion& c) {
  const auto [n, channels, height, width] = c.result().as<4>();
  const std::string mode = c.word("resize_bilinear_pixels_mode", "disabled");
  const bool is_linear = c.word("method") == "bilinear";
  const auto ratio = [&](int64_t size, int axis) {
    return static_cast<float>(size) / static_cast<float>(c.shape().as<4>()[axis]);
  };
  Resize op{{onnx_format::small_integer(height), onnx_format::small_integer(width)},
            {ratio(height, 2), ratio(width, 3)}};
  if (is_linear) op.interpolation = Interpolation::linear;
  if (is_linear && mode != "disabled") {
    op.coordinates = mode == "align_corners" ? Coordinates::align_corners : Coordinates::half_pixel;
  }
  return c.b.add(op, {c.input()});
}

ValueId concat(const Conversion& c) {
  const std::string axis = c.word("concat_axis", "features");
  require_support(c.stated("group_sizes", Document()).is<std::nullptr_t>(), "joining in groups");
  c.input();
  return onnx_format::joined(c.b, c.inputs, axis == "features" ? 1 : axis == "spatial_h" ? 2 : 3);
}

ValueId slice(const Conversion& c) {
  ValueId x = c.input();
  int axis = 1;
  for (const char* name : {"features_slice", "height_slice", "width_slice"}) {
    const auto [start, stop, step] = c.stated<std::array<int32_t, 3>>(name, {0, 0, 1});
    x = onnx_format::sliced(c.b, c.b.reshape(x, with_rank(c.b.shape(x), 4)), axis, start,
                            c.result().as<4>()[axis], step);
    ++axis;
  }
  return x;
}

ValueId pad(const Conversion& c) {
  const auto [top, bottom, left, right] =
      c.stated<std::array<int32_t, 4>>("external_pad_params", {});
  return c.b.add(Pad{{0, 0, top, left}, {0, 0, bottom, right}, Padding::constant}, {c.input()});
}

/// With the channels in `groups` runs, on an axis of their own.
ValueId in_groups(const Conversion& c) {
  const int64_t groups = c.stated("groups", 1);
  require(groups > 0 && c.shape().rank() > 1, "`groups` does not fit");
  require_support(c.stated("reduce_axes", Integers{3}) == Integers{3} && c.stated("axis", -1) == -1,
                  "another axis than the channels");
  return c.b.reshape(
      c.input(), {1, groups, c.shape()[1] / groups, c.shape().part(2, c.shape().rank()).product()});
}

ValueId softmax(const Conversion& c) {
  return c.stated("groups", 1) == 1 && c.shape().rank() == 2 ? c.b.add(Softmax{1}, {c.input()})
                                                             : c.b.add(Softmax{2}, {in_groups(c)});
}

template <Reduction Kind>
ValueId reduce(const Conversion& c) {
  return c.b.add(Reduce{Kind, 2}, {in_groups(c)});
}

template <B Function>
ValueId pairwise(const Conversion& c) {
  return c.b.binary(Function, c.input(), c.input(1));
}

ValueId with_batch_norm(const Conversion& c, ValueId x) {
  const Shape channels = c.result().part(1, 2);
  return c.importer.onnx(
      "BatchNormalization",
      {x, c.weights("gamma", channels), c.weights("beta", channels),
       c.weights("moving_mean", channels), c.weights("moving_variance", channels)},
      {{"epsilon", c.number("epsilon")}});
}

ValueId activated(const Conversion& c, ValueId x) {
  const std::string name = c.word("activation", "linear");
  if (name == "linear") return x;
  if (name == "relu6") return c.b.unary(U::clip, x, 0, 6);
  if (name == "leaky") return c.b.unary(U::leaky_relu, x, c.number("leaky_alpha"));
  if (name == "elu") return c.b.unary(U::elu, x, 1);
  if (name == "hardswish") return c.b.unary(U::hard_swish, x);
  constexpr std::array plain{"relu", "sigmoid", "silu", "tanh",     "exp",     "log",
                             "sqrt", "gelu",    "mish", "softplus", "softsign"};
  require_support(contains(plain, name), "the activation ", name);
  return c.b.unary(enum_named<U>(name).value(), x);
}

const std::map<std::string_view, ValueId (*)(const Conversion&)>& converters() {
  const auto unchanged = [](const Conversion& c) { return c.input(); };
  static const std::map<std::string_view, ValueId (*)(const Conversion&)> all{
      {"activation", unchanged},
      {"avgpool", pool},
      {"batch_norm", [](const Conversion& c) { return with_batch_norm(c, c.input()); }},
      {"concat", concat},
      {"conv", convolve},
      {"dense", dense},
      {"dw", convolve},
      {"ew_add", pairwise<B::add>},
      {"ew_div", pairwise<B::divide>},
      {"ew_mult", pairwise<B::multiply>},
      {"ew_sub", pairwise<B::subtract>},
      {"external_pad", pad},
      {"global_avg_pool",
       [](const Conversion& c) { return c.importer.onnx("GlobalAveragePool", {c.input()}); }},
      {"maxpool", pool},
      {"normalization",
       [](const Conversion& c) {
         const ValueId product = c.b.binary(B::multiply, c.input(), c.per_channel("kernel"));
         return c.b.binary(B::add, product, c.per_channel("bias"));
       }},
      {"reduce_max", reduce<Reduction::max>},
      {"reduce_sum", reduce<Reduction::sum>},
      {"resize", resize},
      {"shortcut", unchanged},
      {"slice", slice},
      {"softmax", softmax}};
  return all;
}

}  // namespace

std::vector<ValueId> convert(LayerImporter& importer, const File& file, const Layer& layer,
                             std::vector<ValueId> inputs) {
  const Conversion c{importer, importer.b, file, layer, std::move(inputs)};
  std::vector<ValueId> outputs;
  require(c.result().rank() > 1, "it has no channels");
  if (layer.type == "feature_splitter") {
    int64_t start = 0;
    for (const Shape& shape : layer.shapes) {
      outputs.push_back(onnx_format::sliced(
          c.b, c.input(), onnx_format::normalized_axis(1, c.shape().rank()), start, shape.back()));
      start += shape.back();
    }
    require_support(start == c.shape()[1], "a split whose parts overlap or leave channels out");
    return outputs;
  }
  const auto converter = converters().find(layer.type);
  require_support(converter != converters().end(), "that type");
  ValueId y = converter->second(c);
  require(c.b.type(y).elements() == c.result().product() &&
              (c.b.shape(y) == c.result() || c.result().rank() != 4 || layer.type == "dense" ||
               layer.type == "softmax" || layer.type.starts_with("reduce")),
          "it gives the shape ", c.b.shape(y), ", not ", c.result());
  y = c.b.reshape(y, c.result());
  if (c.stated("batch_norm", false)) y = with_batch_norm(c, y);
  if (c.stated("elementwise_add", false)) y = c.b.binary(B::add, y, c.input(1));
  return {activated(c, y)};
}

}  // namespace edgewise::har_format
