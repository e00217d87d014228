#include <utility>
#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

Attributes geometry(const Window& window) {
  const auto& [y, x] = window;
  return {{"kernel_shape", Ints{y.kernel, x.kernel}},
          {"strides", Ints{y.stride, x.stride}},
          {"dilations", Ints{y.dilation, x.dilation}},
          {"pads", Ints{y.pad_before, x.pad_before, y.pad_after, x.pad_after}}};
}

bool is_dilated(const Window& window) { return window.y.dilation > 1 || window.x.dilation > 1; }

bool covers(const Slide& slide, int64_t size) {
  return slide.kernel == size && slide.extent() == size && !slide.pads();
}

/// The `ceil_mode` with which every runtime's pool gives what ours does, if there is one.
std::optional<bool> plain_ceil_mode(const Draft& d, const Pool& op, const Shape& from,
                                    const Shape& to) {
  const auto on_both_axes = [&](auto holds) {
    return holds(op.window.y, from[2], to[2]) && holds(op.window.x, from[3], to[3]);
  };
  const bool has_dilations = d.opset >= (op.kind == Pooling::max ? 10 : 19);
  const bool pads_little = on_both_axes([](const Slide& slide, int64_t, int64_t) {
    return std::max(slide.pad_before, slide.pad_after) < slide.kernel;
  });
  if (!pads_little || (is_dilated(op.window) && !has_dilations)) return std::nullopt;
  const auto fits = [&](bool ceil) {
    return on_both_axes([&](const Slide& slide, int64_t size, int64_t count) {
      const int64_t room = slide.padded(size) - slide.extent() + (ceil ? slide.stride - 1 : 0);
      return room >= 0 && room / slide.stride + 1 == count;
    });
  };
  if (fits(false)) return false;
  // Runtimes disagree on whether an overhang counts as padding.
  const bool counts = op.kind == Pooling::average && op.counts_padding &&
                      (op.window.y.pads() || op.window.x.pads());
  return d.opset >= 10 && !counts && fits(true) ? std::optional(true) : std::nullopt;
}

/// Pads first, so that every window is whole. An average is then a sum over each window's divisor.
Term pool_in_parts(Draft& d, const Pool& op, Term x, const Shape& to) {
  const Shape from = d.shape(x);
  Pad pad{{0, 0, 0, 0}, {0, 0, 0, 0}, Padding::constant, op.kind == Pooling::max ? -HUGE_VALF : 0};
  Window window = op.window;
  for (const int axis : {2, 3}) {
    Slide& slide = axis == 2 ? window.y : window.x;
    const int64_t reach = (to[axis] - 1) * slide.stride + slide.extent();
    pad.before[axis] = std::exchange(slide.pad_before, 0);
    pad.after[axis] = std::max<int64_t>(reach - pad.before[axis] - from[axis], 0);
    slide.pad_after = 0;
  }
  x = d.apply(pad, {x});
  if (op.kind == Pooling::max) {
    if (is_dilated(window)) d.require_opset(10, "a dilated MaxPool");
    return d.apply(Pool{Pooling::max, window}, {x});
  }
  const Term ones = expanded(d, d.scalar(1), {to[1], 1, window.y.kernel, window.x.kernel});
  x = d.apply(Conv{window, static_cast<int32_t>(to[1])},
              {x, ones, expanded(d, d.scalar(0), {to[1]})});
  std::vector<float> divisors(to[2] * to[3]);
  for (int64_t i = 0; i < std::ssize(divisors); ++i) {
    const int64_t row = i / to[3];
    divisors[i] = static_cast<float>(op.taps(0, row, from[2]).divisor *
                                     op.taps(1, i % to[3], from[3]).divisor);
  }
  return d.binary(B::divide, x, d.constant(Tensor::floats({1, 1, to[2], to[3]}, divisors)));
}

Attributes cell_attributes(const Recurrent& op, int64_t units) {
  using U = UnaryFunction;
  static const std::map<U, std::string> known{{U::elu, "Elu"},
                                              {U::hard_sigmoid, "HardSigmoid"},
                                              {U::leaky_relu, "LeakyRelu"},
                                              {U::relu, "Relu"},
                                              {U::sigmoid, "Sigmoid"},
                                              {U::softplus, "Softplus"},
                                              {U::softsign, "Softsign"},
                                              {U::tanh, "Tanh"}};
  std::vector<std::string> activations;
  std::vector<float> alphas;
  std::vector<float> betas;
  for (const Unary& f : op.activations) {
    require(known.contains(f.function), "a recurrent layer cannot have the activation ",
            f.function);
    activations.push_back(known.at(f.function));
    if (f.function == U::hard_sigmoid) betas.push_back(f.beta);
    if (f.function == U::hard_sigmoid || f.function == U::elu || f.function == U::leaky_relu) {
      alphas.push_back(f.alpha);
    }
  }
  Attributes attributes{
      {"hidden_size", units}, {"direction", cat(op.direction)}, {"activations", activations}};
  if (!alphas.empty()) attributes["activation_alpha"] = alphas;
  if (!betas.empty()) attributes["activation_beta"] = betas;
  if (op.clip) attributes["clip"] = *op.clip;
  if (op.function == Cell::gru) attributes["linear_before_reset"] = flag(op.resets_product);
  if (op.function == Cell::lstm) attributes["input_forget"] = flag(op.couples_gates);
  return attributes;
}

/// Leaves out a constant that holds only `usual`.
Term unless_all(const Draft& d, Term x, int64_t usual) {
  if (!d.tensors[x].constant) return x;
  const Tensor reals = d.tensors[x].constant->converted(DType::float32);
  const auto values = reals.values<float>();
  const auto count = std::count(values.begin(), values.end(), static_cast<float>(usual));
  return count == std::ssize(values) ? omitted : x;
}

}  // namespace

Term spell(Draft& d, const Conv& op, const Terms& in, const Type& out) {
  Attributes attributes = geometry(op.window);
  attributes["group"] = int64_t{op.groups};
  return d.emit("Conv", in, out, attributes);
}

Term spell(Draft& d, const ConvTranspose& op, const Terms& in, const Type& out) {
  const auto [filters, depth, height, width] = d.shape(in[1]).as<4>();
  Window window = op.window;
  const int32_t below = std::max(-window.y.pad_after, 0);
  const int32_t beside = std::max(-window.x.pad_after, 0);
  window.y.pad_after += below;
  window.x.pad_after += beside;
  if (below >= window.y.stride || beside >= window.x.stride) {  // Beyond `output_padding`.
    const Term sums = d.apply(ConvTranspose{window, op.groups},
                              {in[0], in[1], expanded(d, d.scalar(0), {filters})});
    return d.binary(B::add, d.apply(Pad{{0, 0, 0, 0}, {0, 0, below, beside}}, {sums}),
                    d.reshape(in[2], {1, filters, 1, 1}));
  }
  const int64_t per_group = filters / op.groups;
  Term weights = d.reshape(in[1], {op.groups, per_group, depth, height * width});
  weights =
      d.reshape(d.transpose(weights, {0, 2, 1, 3}), {op.groups * depth, per_group, height, width});
  Attributes attributes = geometry(window);
  attributes["group"] = int64_t{op.groups};
  attributes["output_padding"] = Ints{below, beside};
  return d.emit("ConvTranspose", {in[0], weights, d.reshape(in[2], {filters})}, out, attributes);
}

Term spell(Draft& d, const MatMul& /*op*/, const Terms& in, const Type& out) {
  return d.emit("MatMul", in, out);
}

Term gemm(Draft& d, Term x, Term weights, Term bias) {
  const int64_t columns = d.shape(weights)[1];
  return d.emit("Gemm", {x, d.transpose(weights, {1, 0}), d.reshape(bias, {columns})},
                Type::float32({d.shape(x)[0], columns}),
                {{"alpha", 1.0F}, {"beta", 1.0F}, {"transA", flag(false)}, {"transB", flag(true)}});
}

Term spell(Draft& d, const Pool& op, const Terms& in, const Type& out) {
  const Shape from = d.shape(in[0]);
  const bool averages = op.kind == Pooling::average;
  const std::string op_type = averages ? "AveragePool" : "MaxPool";
  if (covers(op.window.y, from[2]) && covers(op.window.x, from[3])) {
    return d.emit("Global" + op_type, in, out);
  }
  const std::optional<bool> ceil_mode = plain_ceil_mode(d, op, from, out.shape);
  if (!ceil_mode) return pool_in_parts(d, op, in[0], out.shape);
  Attributes attributes = geometry(op.window);
  if (d.opset < (averages ? 19 : 10)) attributes.erase("dilations");
  if (d.opset >= 10) attributes["ceil_mode"] = flag(*ceil_mode);
  if (averages) attributes["count_include_pad"] = flag(op.counts_padding && !*ceil_mode);
  return d.emit(op_type, in, out, attributes);
}

Term spell(Draft& d, const Recurrent& op, const Terms& in, const Type& out) {
  const auto [rows, ways, batch, units] = out.shape.as<4>();
  const int64_t steps = rows - Recurrent::extra_rows;
  Terms inputs{in[Recurrent::sequences],
               d.transpose(in[Recurrent::input_weights], {0, 2, 1}),
               d.transpose(in[Recurrent::hidden_weights], {0, 2, 1}),
               in[Recurrent::biases],
               unless_all(d, d.cast(in[Recurrent::lengths], DType::int32), steps),
               in[Recurrent::first_hidden]};
  const Type state = Type::float32({ways, batch, units});
  std::vector results{Type::float32({steps, ways, batch, units}), state};
  if (op.function == Cell::lstm) {
    inputs.push_back(in[Recurrent::first_cell]);
    inputs.push_back(unless_all(d, in[Recurrent::peepholes], 0));
    results.push_back(state);
  }
  Terms parts = d.emit_several(std::array{"RNN", "GRU", "LSTM"}[static_cast<size_t>(op.function)],
                               inputs, results, cell_attributes(op, units));
  for (Term& last : std::span(parts).subspan(1)) last = d.reshape(last, {1, ways, batch, units});
  const int64_t unused = Recurrent::extra_rows + 1 - std::ssize(parts);
  parts.push_back(expanded(d, d.scalar(0), {unused, ways, batch, units}));
  const Term joined = d.apply(Concat{0}, parts);
  d.tensors[joined].parts = parts;
  return joined;
}

}  // namespace edgewise::onnx_format
