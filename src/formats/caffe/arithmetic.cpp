#include <cmath>

#include "base/ceilings.h"
#include "formats/caffe/conversion.h"

namespace edgewise::caffe_format {
namespace {

template <U Function>
Tops plain(const Conversion& c) {
  return {c.b.unary(Function, c.bottom())};
}

Tops relu(const Conversion& c) {
  const float slope = c["relu"].real("negative_slope");
  return {c.b.unary(slope == 0 ? U::relu : U::leaky_relu, c.bottom(), slope)};
}

Tops concatenated_relu(const Conversion& c) {
  require_support(c["scale"]["bias_filler"].real("value") == 0, "a bias");
  return {c.b.unary(U::relu, joined(c.b, {c.bottom(), scaled(c.b, c.bottom(), -1)}, 1))};
}

Tops prelu(const Conversion& c) {
  const int64_t count = c["prelu"].flag("channel_shared") ? 1 : c.shape()[c.axis(1)];
  return {c.onnx("PRelu", {c.bottom(), along_axis(c.b, c.blob(0, {count}), 1, c.shape().rank())})};
}

Tops swish(const Conversion& c) {
  return {c.b.binary(B::multiply, c.bottom(),
                     c.b.unary(U::sigmoid, scaled(c.b, c.bottom(), c["swish"].real("beta"))))};
}

float log_of_base(const Parameters& p) {
  require(p.real("base") == -1 || p.real("base") > 0, "`base` is ", p.real("base"));
  return p.real("base") == -1 ? 1 : std::log(p.real("base"));
}

Tops exponential(const Conversion& c) {
  const Parameters p = c["exp"];
  return {c.b.unary(U::exp, c.affine(c.bottom(), p.real("scale") * log_of_base(p),
                                     p.real("shift") * log_of_base(p)))};
}

Tops logarithm(const Conversion& c) {
  const Parameters p = c["log"];
  return {scaled(c.b, c.b.unary(U::log, c.affine(c.bottom(), p.real("scale"), p.real("shift"))),
                 1 / log_of_base(p))};
}

Tops power(const Conversion& c) {
  const Parameters p = c["power"];
  const ValueId x = c.affine(c.bottom(), p.real("scale"), p.real("shift"));
  return {p.real("power") == 1 ? x : c.onnx("Pow", {x, c.b.scalar(p.real("power"))})};
}

Tops threshold(const Conversion& c) {
  return {c.b.cast(
      compared(c.b, Comparison::less, c.b.scalar(c["threshold"].real("threshold")), c.bottom()),
      DType::float32)};
}

Tops eltwise(const Conversion& c) {
  const std::string operation = c["eltwise"].word("operation");
  const std::vector<double> factors = c["eltwise"].numbers("coeff");
  require(factors.empty() || factors.size() == c.bottoms.size(),
          "it does not have a `coeff` for each bottom");
  const auto term = [&](size_t index) {
    return scaled(c.b, c.bottom(index), factors.empty() ? 1 : static_cast<float>(factors[index]));
  };
  ValueId result = term(0);
  for (size_t index = 1; index < c.bottoms.size(); ++index) {
    result = c.b.binary(operation == "SUM"   ? B::add
                        : operation == "MAX" ? B::maximum
                                             : B::multiply,
                        result, term(index));
  }
  return {result};
}

/// `values` have the sizes of some axes of the first bottom, from `axis` on.
ValueId from_axis(const Conversion& c, ValueId values, int axis) {
  Shape shape = c.b.shape(values);
  if (shape.product() == 1) return c.b.reshape(values, {});
  while (axis + shape.rank() < c.shape().rank()) shape.push_back(1);
  return c.b.reshape(values, with_rank(shape, c.shape().rank()));
}

/// The second bottom, or else the first blob.
ValueId operand_of(const Conversion& c, const Parameters& p) {
  if (c.bottoms.size() > 1) return c.bottom(1);
  const int axis = c.axis(p.integer("axis"));
  const int64_t end = p.integer("num_axes") < 0 ? c.shape().rank() : axis + p.integer("num_axes");
  require(end <= c.shape().rank(), "`num_axes` is too large");
  return c.blob(0, c.shape().part(axis, end));
}

Tops scale(const Conversion& c) {
  const Parameters p = c["scale"];
  const int axis = c.axis(p.integer("axis"));
  const ValueId factors = operand_of(c, p);
  const ValueId y = c.b.binary(B::multiply, c.bottom(), from_axis(c, factors, axis));
  if (!p.flag("bias_term")) return {y};
  return {c.b.binary(B::add, y,
                     from_axis(c, c.blob(c.bottoms.size() > 1 ? 0 : 1, c.b.shape(factors)), axis))};
}

Tops bias(const Conversion& c) {
  return {c.b.binary(B::add, c.bottom(),
                     from_axis(c, operand_of(c, c["bias"]), c.axis(c["bias"].integer("axis"))))};
}

Tops axpy(const Conversion& c) {
  Shape gate = c.shape();
  while (gate.rank() < c.shape(1).rank()) gate.push_back(1);
  return {c.b.binary(B::add, c.b.binary(B::multiply, c.b.reshape(c.bottom(), gate), c.bottom(1)),
                     c.bottom(2))};
}

PerAxis axes_from(const Conversion& c, int first) {
  return identity_order(c.shape().rank()).part(std::min(first, c.shape().rank()), c.shape().rank());
}

ValueId squared(Builder& b, ValueId x) { return b.binary(B::multiply, x, x); }

Tops batch_norm(const Conversion& c) {
  const Parameters p = c["batch_norm"];
  require_support(p.flag("use_global_stats"), "`use_global_stats: false`, which is for training,");
  require_support(c.blobs.size() <= 3, "a fork's form with ", c.blobs.size(), " blobs");
  const Shape channels{c.shape()[c.axis(1)]};
  const float count = c.b.graph.number(c.blob(2, {})).value();
  const auto statistic = [&](size_t index) {
    return scaled(c.b, c.blob(index, channels), count == 0 ? 0 : 1 / count);
  };
  const ValueId none = zeros(c.b, channels);
  return {c.onnx("BatchNormalization",
                 {c.bottom(), c.affine(none, 1, 1), none, statistic(0), statistic(1)},
                 {{"epsilon", p.real("eps")}})};
}

Tops mean_and_variance(const Conversion& c) {
  const Parameters p = c["mvn"];
  const PerAxis axes = axes_from(c, p.flag("across_channels") ? 1 : 2);
  const ValueId x =
      c.b.binary(B::subtract, c.bottom(), reduced(c.b, Reduction::mean, c.bottom(), axes));
  if (!p.flag("normalize_variance")) return {x};
  const ValueId deviation =
      c.b.unary(U::sqrt, reduced(c.b, Reduction::mean, squared(c.b, x), axes));
  return {c.b.binary(B::divide, x, c.affine(deviation, 1, p.real("eps")))};
}

Tops normalize(const Conversion& c) {
  const Parameters p = c["norm"];
  const ValueId sums = reduced(c.b, Reduction::sum, squared(c.b, c.bottom()),
                               p.flag("across_spatial") ? axes_from(c, 1) : PerAxis{c.axis(1)});
  const ValueId unit =
      c.b.binary(B::divide, c.bottom(), c.b.unary(U::sqrt, c.affine(sums, 1, p.real("eps"))));
  const ValueId factors = c.blob(0, {p.flag("channel_shared") ? 1 : c.shape()[c.axis(1)]});
  return {c.b.binary(B::multiply, unit, from_axis(c, factors, 1))};
}

Tops local_response(const Conversion& c) {
  const Parameters p = c["lrn"];
  const int32_t size = small_integer(p.integer("local_size"));
  if (p.word("norm_region") == "ACROSS_CHANNELS") {
    return {c.onnx("LRN", {c.bottom()},
                   {{"size", int64_t{size}},
                    {"alpha", p.real("alpha")},
                    {"beta", p.real("beta")},
                    {"bias", p.real("k")}})};
  }
  const Slide slide{size, 1, 1, size / 2, size / 2};
  const ValueId means =
      c.b.add(Pool{Pooling::average, {slide, slide}, false, true}, {squared(c.b, c.bottom())});
  return {c.b.binary(
      B::multiply, c.bottom(),
      c.b.binary(B::power, c.affine(means, p.real("alpha"), 1), c.b.scalar(-p.real("beta"))))};
}

Tops reduction(const Conversion& c) {
  const Parameters p = c["reduction"];
  const std::string operation = p.word("operation");
  const int axis = c.axis(p.integer("axis"));
  ValueId x = operation == "SUMSQ" ? squared(c.b, c.bottom()) : c.bottom();
  if (operation == "ASUM") x = c.b.unary(U::abs, x);
  x = reduced(c.b, operation == "MEAN" ? Reduction::mean : Reduction::sum, x, axes_from(c, axis));
  return {c.b.reshape(scaled(c.b, x, p.real("coeff")), c.shape().part(0, axis))};
}

Tops arg_max(const Conversion& c) {
  const Parameters p = c["argmax"];
  const int64_t items = c.shape()[c.axis(0)];
  const ValueId x =
      p.has("axis")
          ? c.bottom()
          : c.b.reshape(c.bottom(), {items, 1, c.shape().part(1, c.shape().rank()).product()});
  const ValueId k = c.b.reshape(onnx_format::integer_scalar(c.b, p.integer("top_k")), {1});
  const Tops best =
      c.importer.onnx_outputs("TopK", {x, k}, {{"axis", p.has("axis") ? p.integer("axis") : 2}}, 2);
  const ValueId positions = c.b.cast(best[1], DType::float32);
  if (p.has("axis")) return {p.flag("out_max_val") ? best[0] : positions};
  const ValueId y = p.flag("out_max_val") ? joined(c.b, {positions, best[0]}, 1) : positions;
  Shape shape = c.b.shape(y);
  while (shape.rank() < c.shape().rank()) shape.push_back(1);
  return {c.b.reshape(y, shape)};
}

Tops inner_product(const Conversion& c) {
  const Parameters p = c["inner_product"];
  const int axis = c.axis(p.integer("axis"));
  const int64_t depth = c.shape().part(axis, c.shape().rank()).product();
  const int64_t units = p.integer("num_output");
  Shape shape = c.shape().part(0, axis);
  std::vector inputs{c.b.reshape(c.bottom(), {shape.product(), depth}),
                     c.blob(0, p.flag("transpose") ? Shape{depth, units} : Shape{units, depth})};
  if (p.flag("bias_term")) inputs.push_back(c.blob(1, {units}));
  shape.push_back(units);
  return {c.b.reshape(c.onnx("Gemm", inputs, {{"transB", int64_t{p.flag("transpose") ? 0 : 1}}}),
                      shape)};
}

/// The second bottom is 0 where a sequence begins, so the steps are written out.
Tops lstm(const Conversion& c) {
  Builder& b = c.b;
  require_support(!c["recurrent"].flag("expose_hidden") && c.bottoms.size() < 3,
                  "a static input or an exposed state");
  const int64_t units = c["recurrent"].integer("num_output");
  const int64_t steps = c.shape()[c.axis(0)];
  const int64_t items = c.shape()[c.axis(1)];
  const int64_t depth = c.shape().part(2, c.shape().rank()).product();
  require_within(Ceiling::nodes, 16 * steps, "it has ", steps, " steps");
  const onnx_format::Attributes by_rows{{"transB", int64_t{1}}};
  const ValueId sums = c.onnx("Gemm",
                              {b.reshape(c.bottom(), {steps * items, depth}),
                               c.blob(0, {4 * units, depth}), c.blob(1, {4 * units})},
                              by_rows);
  const ValueId weights = c.blob(2, {4 * units, units});
  ValueId hidden = zeros(b, {items, units});
  ValueId cell = hidden;
  Tops all;
  for (int64_t step = 0; step < steps; ++step) {
    if (c.bottoms.size() > 1) {
      const ValueId goes_on =
          sliced(b, b.reshape(c.bottom(1), {steps * items, 1}), 0, step * items, items);
      hidden = b.binary(B::multiply, hidden, goes_on);
      cell = b.binary(B::multiply, cell, goes_on);
    }
    const ValueId gates = b.binary(B::add, sliced(b, sums, 0, step * items, items),
                                   c.onnx("Gemm", {hidden, weights}, by_rows));
    enum Gate { input, forget, output, candidate };
    const auto gate = [&](Gate own) {
      return b.unary(own == candidate ? U::tanh : U::sigmoid,
                     sliced(b, gates, 1, own * units, units));
    };
    const ValueId kept = b.binary(B::multiply, gate(forget), cell);
    const ValueId opening = gate(input);
    cell = b.binary(B::add, kept, b.binary(B::multiply, opening, gate(candidate)));
    const ValueId shown = gate(output);
    hidden = all.emplace_back(b.binary(B::multiply, shown, b.unary(U::tanh, cell)));
  }
  return {onnx_format::stacked(b, all, 0)};
}

Tops continuation(const Conversion& c) {
  const Parameters p = c["continuation_indicator"];
  const ValueId later = c.b.cast(
      c.b.cast(counting(c.b, {p.integer("time_step"), 1}), DType::boolean), DType::float32);
  return {onnx_format::expanded(c.b, later, {1, p.integer("batch_size")})};
}

}  // namespace

Converters arithmetic_converters() {
  return {
      {"absval", plain<U::abs>},
      {"argmax", arg_max},
      {"axpy", axpy},
      {"batchnorm", batch_norm},
      {"bias", bias},
      {"bnll", plain<U::softplus>},
      {"clip",
       [](const Conversion& c) {
         return Tops{c.b.unary(U::clip, c.bottom(), c["clip"].real("min"), c["clip"].real("max"))};
       }},
      {"continuationindicator", continuation},
      {"crelu", concatenated_relu},
      {"eltwise", eltwise},
      {"elu",
       [](const Conversion& c) {
         return Tops{c.b.unary(U::elu, c.bottom(), c["elu"].real("alpha"))};
       }},
      {"exp", exponential},
      {"innerproduct", inner_product},
      {"log", logarithm},
      {"lrn", local_response},
      {"lstm", lstm},
      {"matmul",
       [](const Conversion& c) {
         return Tops{c.onnx("MatMul", {c.bottom(), c.bottom(1)})};
       }},
      {"mvn", mean_and_variance},
      {"normalize", normalize},
      {"power", power},
      {"prelu", prelu},
      {"reduction", reduction},
      {"relu", relu},
      {"relu6", [](const Conversion& c) { return Tops{c.b.unary(U::clip, c.bottom(), 0, 6)}; }},
      {"rrelu", relu},
      {"scale", scale},
      {"sigmoid", plain<U::sigmoid>},
      {"softmax",
       [](const Conversion& c) {
         return Tops{c.b.add(Softmax{c.axis(c["softmax"].integer("axis"))}, {c.bottom()})};
       }},
      {"swish", swish},
      {"tanh", plain<U::tanh>},
      {"threshold", threshold},
  };
}

}  // namespace edgewise::caffe_format
