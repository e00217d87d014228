#include "formats/caffe/conversion.h"

namespace edgewise::caffe_format {
namespace {

/// One for each spatial axis, from `NAME_h` and `NAME_w`, or else from `all`.
Integers per_axis(const Conversion& c, const Parameters& p, const std::string& name,
                  const std::string& all, int64_t fallback) {
  const auto own = [&](const char* side) {
    return p.has(name + side) ? p.integer(name + side) : fallback;
  };
  if (name != "dilation" && (p.has(name + "_h") || p.has(name + "_w"))) {
    return {own("_h"), own("_w")};
  }
  Integers values = p.has(all) ? p.integers(all) : Integers{fallback};
  if (values.size() == 1) values.resize(std::max(c.shape().rank() - 2, 1), values[0]);
  return values;
}

onnx_format::Attributes window_attributes(const Integers& kernel, const Integers& strides,
                                          Integers pads) {
  append(pads, Integers(pads));
  return {{"kernel_shape", kernel}, {"strides", strides}, {"pads", pads}};
}

ValueId convolve(const Conversion& c, bool is_transposed, std::optional<int64_t> own_groups = {}) {
  const Parameters p = c["convolution"];
  require_support(p.integer("axis") == 1, "channels on axis ", p.integer("axis"));
  const Integers kernel = per_axis(c, p, "kernel", "kernel_size", 0);
  const int64_t groups = own_groups.value_or(p.integer("group"));
  const int64_t channels = c.shape()[c.axis(1)];
  const int64_t filters = p.integer("num_output");
  require(groups > 0, "`group` must be positive");
  Shape shape =
      is_transposed ? Shape{channels, filters / groups} : Shape{filters, channels / groups};
  for (const int64_t size : kernel) shape.push_back(size);
  std::vector inputs{c.bottom(), c.blob(0, shape)};
  if (p.flag("bias_term")) inputs.push_back(c.blob(1, {filters}));
  auto attributes = window_attributes(kernel, per_axis(c, p, "stride", "stride", 1),
                                      per_axis(c, p, "pad", "pad", 0));
  attributes["dilations"] = per_axis(c, p, "dilation", "dilation", 1);
  attributes["group"] = groups;
  return c.onnx(is_transposed ? "ConvTranspose" : "Conv", inputs, attributes);
}

/// Each bottom is convolved with the same weights.
template <bool IsTransposed>
Tops convolution(const Conversion& c) {
  return mapped(c.bottoms, [&](ValueId bottom) {
    return convolve({c.importer, c.b, c.layer, {bottom}, c.blobs}, IsTransposed);
  });
}

Tops depthwise(const Conversion& c) { return {convolve(c, false, c.shape()[c.axis(1)])}; }

Tops pooled(const Conversion& c, const std::string& method, onnx_format::Attributes attributes,
            bool rounds_up, size_t tops) {
  require_support(method != "STOCHASTIC", "stochastic pooling");
  attributes["ceil_mode"] = int64_t{rounds_up ? 1 : 0};
  attributes["count_include_pad"] = int64_t{1};
  return c.importer.onnx_outputs(method == "MAX" ? "MaxPool" : "AveragePool", {c.bottom()},
                                 attributes, tops);
}

/// A second top is each maximum's position in its plane.
Tops pooling(const Conversion& c) {
  const Parameters p = c["pooling"];
  const auto [n, channels, height, width] = c.shape().as<4>();
  const bool is_global = p.flag("global_pooling");
  const auto attributes = is_global ? window_attributes({height, width}, {1, 1}, {0, 0})
                                    : window_attributes(per_axis(c, p, "kernel", "kernel_size", 0),
                                                        per_axis(c, p, "stride", "stride", 1),
                                                        per_axis(c, p, "pad", "pad", 0));
  Tops tops = pooled(c, p.word("pool"), attributes,
                     !is_global && p.flag("ceil_mode") && p.word("round_mode") == "CEIL",
                     std::max<size_t>(c.layer.node.outputs.size(), 1));
  if (tops.size() > 1) {
    tops[1] =
        c.b.cast(c.b.binary(B::modulo, tops[1], onnx_format::integer_scalar(c.b, height * width)),
                 DType::float32);
  }
  return tops;
}

Tops pyramid(const Conversion& c) {
  const auto [n, channels, height, width] = c.shape().as<4>();
  const int64_t levels = c["spp"].integer("pyramid_height");
  require(levels > 0 && levels <= 16, "`pyramid_height` is ", levels);
  Tops parts;
  for (int64_t bins = 1; std::ssize(parts) < levels; bins *= 2) {
    const Integers kernel{ceil_div(height, bins), ceil_div(width, bins)};
    const Integers pads{(kernel[0] * bins - height + 1) / 2, (kernel[1] * bins - width + 1) / 2};
    const ValueId part =
        pooled(c, c["spp"].word("pool"), window_attributes(kernel, kernel, pads), true, 1)[0];
    parts.push_back(levels == 1 ? part : c.onnx("Flatten", {part}));
  }
  return {joined(c.b, parts, 1)};
}

ValueId resized(const Conversion& c, int64_t height, int64_t width, Interpolation interpolation,
                Coordinates coordinates) {
  const auto ratio = [&](int64_t size, int axis) {
    return static_cast<float>(size) / static_cast<float>(c.shape()[axis]);
  };
  return c.b.add(Resize{{small_integer(height), small_integer(width)},
                        {ratio(height, 2), ratio(width, 3)},
                        interpolation,
                        coordinates},
                 {c.bottom()});
}

/// Darknet's, or with a pooling's mask, SegNet's.
Tops upsample(const Conversion& c) {
  const Parameters p = c["upsample"];
  const auto [n, channels, rows, columns] = c.shape().as<4>();
  const auto side = [&](const std::string& own, int64_t size) {
    if (p.integer("upsample" + own) > 0) return p.integer("upsample" + own);
    const std::string factor = p.has("scale" + own) ? "scale" + own : "scale";
    require_support(static_cast<float>(p.integer(factor)) == p.real(factor), "a scale of ",
                    p.real(factor));
    return int64_t{small_integer(size * p.integer(factor) - p.integer("pad_out" + own))};
  };
  const int64_t height = side("_h", rows);
  const int64_t width = side("_w", columns);
  if (c.bottoms.size() == 1) {
    return {resized(c, height, width, Interpolation::nearest, Coordinates::asymmetric)};
  }
  const Shape planes{n, channels, rows * columns};
  const ValueId blank = zeros(c.b, {n, channels, height * width});
  const ValueId places = c.b.reshape(c.b.cast(c.bottom(1), DType::int64), planes);
  return {
      c.b.reshape(c.b.add(ScatterElements{2, {}}, {blank, places, c.b.reshape(c.bottom(), planes)}),
                  {n, channels, height, width})};
}

Tops interpolate(const Conversion& c) {
  const Parameters p = c[c.layer.parameters.has("resize_param") ? "resize" : "interp"];
  require_support(p.integer("pad_beg") == 0 && p.integer("pad_end") == 0, "padding");
  require(p.integer("shrink_factor") > 0, "`shrink_factor` must be positive");
  const auto side = [&](const char* name, int axis) {
    if (c.bottoms.size() > 1) return c.shape(1).as<4>()[axis];
    const int64_t shrunk = (c.shape().as<4>()[axis] - 1) / p.integer("shrink_factor") + 1;
    return p.integer(name) > 0 ? p.integer(name)
                               : shrunk + (shrunk - 1) * (p.integer("zoom_factor") - 1);
  };
  return {resized(c, side("height", 2), side("width", 3), Interpolation::linear,
                  Coordinates::align_corners)};
}

}  // namespace

Converters spatial_converters() {
  return {{"convolution", convolution<false>},
          {"convolutiondepthwise", depthwise},
          {"deconvolution", convolution<true>},
          {"depthwiseconvolution", depthwise},
          {"interp", interpolate},
          {"maxunpool", upsample},
          {"pooling", pooling},
          {"resize", interpolate},
          {"spp", pyramid},
          {"upsample", upsample}};
}

}  // namespace edgewise::caffe_format
