#include "targets/hailo/limits.h"

#include <algorithm>

#include "targets/hailo/attention.h"

namespace edgewise::hailo {
namespace {

// The compiler cannot be run without a customer's login, so nothing here is verified.
constexpr Evidence guide{"a third party's digest of the Dataflow Compiler 3.30 User Guide"};
constexpr Evidence measured{"Kostovite/hailo8-toolkit, with Dataflow Compiler 3.33.1 on a Hailo-8"};
constexpr Evidence notes{"Hailo Model Zoo 5, its notes on parsing and optimizing"};
constexpr Evidence forum{"Hailo's community forum"};

constexpr int64_t max_weights = int64_t{8} << 20;
constexpr int64_t max_row = int64_t{128} << 10;
constexpr int64_t max_transposed = int64_t{3} << 19;
constexpr int64_t max_pooled_pixels = 8000;
constexpr int64_t max_resized_rows = 4096;
constexpr int64_t max_flattened_rows = 255;
constexpr int64_t many_tokens = 2304;

using Limits = std::vector<Limit>;

bool among(int64_t value, std::initializer_list<int64_t> values) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// Whether the window is square, with one of these pairs of kernel and stride.
bool has_form(const Window& window, std::initializer_list<std::pair<int, int>> forms) {
  const auto& [y, x] = window;
  return y.kernel == x.kernel && y.stride == x.stride &&
         std::find(forms.begin(), forms.end(), std::pair{y.kernel, y.stride}) != forms.end();
}

std::string form_of(const Window& window) {
  const bool dilated = largest(window, &Slide::dilation) > 1;
  return cat("its kernel is ", sides(window, &Slide::kernel), " at stride ",
             sides(window, &Slide::stride),
             dilated ? cat(" with dilation ", sides(window, &Slide::dilation)) : "");
}

int64_t long_axes(const Shape& shape) {
  return std::count_if(shape.begin(), shape.end(), [](int64_t size) { return size > 1; });
}

/// The shape that a reshape just before the node took, or else that of the node's input.
Shape before_reshape(const Site& site) {
  const std::optional<Site> from = site.producer();
  return from && from->as<Reshape>() != nullptr ? from->input() : site.input();
}

// Tensors

Breach rank_breach(const Site& site) {
  for (const Type& type : site.tensors()) {
    const int rank = type.shape.rank();
    if (rank >= 2 && rank <= 4) continue;
    return unless(rank == 5 && in_attention(site), "it has a tensor of shape ", type.shape);
  }
  return std::nullopt;
}

/// With fewer than four axes, the first may count tokens, as in PyTorch's transformer layers.
Breach batch_breach(const Site& site) {
  for (const Type& type : site.tensors()) {
    if (type.shape.rank() != 4 || type.shape[0] == 1) continue;
    return unless(in_attention(site), "it has a tensor of shape ", type.shape);
  }
  return std::nullopt;
}

Breach port_breach(const Boundary& boundary) {
  for (const std::vector<Type>* side : {&boundary.inputs, &boundary.outputs}) {
    for (const Type& type : *side) {
      const Shape& shape = type.shape;
      if (shape.rank() >= 2 && shape.rank() <= 4 && shape[0] == 1) continue;
      return cat(side == &boundary.inputs ? "an input" : "an output", " has the shape ", shape);
    }
  }
  return std::nullopt;
}

Limits tensor_limits(Line line) {
  const Opsets opsets = line == Line::hailo8 ? Opsets{11, 17} : Opsets{15, 21};
  return {
      {"opset", Effect::refused, cat("the opset is from ", opsets.lowest, " to ", opsets.highest),
       line == Line::hailo8 ? guide : notes, opsets},
      {"real-numbers", Effect::refused, "computed tensors hold real numbers", measured,
       only_real_numbers()},
      {"rank",
       Effect::refused,
       "a tensor has 2 to 4 axes, except where an attention block splits its heads",
       guide,
       NodeCheck(rank_breach),
       {Cure::reshape_to_4d, Cure::split_in_steps},
       "fold views or frames into the channels"},
      {"batch",
       Effect::refused,
       "a feature map has a batch of 1",
       forum,
       NodeCheck(batch_breach),
       {Cure::fold_batch, Cure::reshape_to_4d},
       "export with a batch of 1"},
      {"ports",
       Effect::refused,
       "a segment's inputs and outputs have 2 to 4 axes, of which the first is 1",
       forum,
       port_breach,
       {},
       "export with a batch of 1, and fold views or frames into the channels"},
  };
}

// Operators and arithmetic

/// Null for an exponent that is computed, or differs between elements.
std::optional<float> exponent_of(const Site& site) {
  const Tensor* exponent = site.constant(1);
  if (exponent == nullptr || exponent->elements() != 1) return std::nullopt;
  if (exponent->type().dtype != DType::float32) return std::nullopt;
  return exponent->view().as<float>()[0];
}

Breach power_breach(const Site& site) {
  if (!site.node().is(BinaryFunction::power)) return std::nullopt;
  const std::optional<float> exponent = exponent_of(site);
  if (!exponent) return "its exponent is not one constant";
  // The parser takes -0.5, which has a limit of its own.
  return unless(*exponent == 2 || *exponent == -0.5F || (*exponent > 0 && *exponent < 1),
                "its exponent is ", *exponent);
}

bool joins_two_tensors(const Site& site) {
  return site.constant(0) == nullptr && site.constant(1) == nullptr;
}

Breach broadcast_breach(const Binary& op, const Site& site) {
  const Shape output = site.output();
  if (!joins_two_tensors(site) || output.rank() != 4) return std::nullopt;
  const Shape a = with_rank(site.input(0), 4);
  const Shape b = with_rank(site.input(1), 4);
  const auto spreads = [&](const Shape& shape) {
    const auto [n, c, h, w] = output.as<4>();
    // The last two are a value for each pixel and for each channel, where channels come last.
    const std::array forms{output,
                           Shape{n, 1, h, w},
                           Shape{n, c, 1, 1},
                           Shape{n, 1, 1, 1},
                           Shape{n, c, h, 1},
                           Shape{n, 1, 1, w}};
    return std::find(forms.begin(), forms.end(), shape) != forms.end();
  };
  const bool column_and_row = a[1] == b[1] && a[2] * b[2] == output[2] && a[3] * b[3] == output[3];
  const bool chooses = op.function == BinaryFunction::minimum;
  return unless(
      chooses ? a == b : (spreads(a) && spreads(b)) || column_and_row || in_attention(site),
      "its operands have the shapes ", site.input(0), " and ", site.input(1));
}

Limits operator_limits() {
  return {
      {"operator",
       Effect::refused,
       "the operator is one that the parser knows",
       measured,
       only_operators({"add",
                       "subtract",
                       "multiply",
                       "divide",
                       "minimum",
                       "maximum",
                       "prelu",
                       "power",
                       "identity",
                       "relu",
                       "leaky_relu",
                       "clip",
                       "sigmoid",
                       "silu",
                       "hard_sigmoid",
                       "hard_swish",
                       "exp",
                       "tanh",
                       "gelu",
                       "gelu_tanh",
                       "softplus",
                       "softsign",
                       "mish",
                       "elu",
                       "abs",
                       "log",
                       "sqrt",
                       "floor",
                       "conv",
                       "conv_transpose",
                       "matmul",
                       "max_pool",
                       "average_pool",
                       "resize",
                       "softmax",
                       "layer_norm",
                       "sum_reduce",
                       "mean_reduce",
                       "min_reduce",
                       "max_reduce",
                       "concat",
                       "slice",
                       "gather",
                       "pad",
                       "reshape",
                       "transpose",
                       "channel_shuffle",
                       "depth_to_space",
                       "space_to_depth"}),
       {Cure::decompose, Cure::as_slices, Cure::unroll}},
      {"floor", Effect::wrong, "there is no Floor, which the parser drops", measured,
       no_operators({"floor"})},
      {"power",
       Effect::refused,
       "a power's exponent is 2, or between 0 and 1",
       guide,
       NodeCheck(power_breach),
       {Cure::decompose}},
      {"inverse-root",
       Effect::wrong,
       "a power's exponent is not -0.5",
       measured,
       on<Binary>([](const Binary& op, const Site& site) {
         return unless(op.function != BinaryFunction::power || exponent_of(site) != -0.5F,
                       "its exponent is -0.5");
       }),
       {Cure::decompose}},
      {"maximum",
       Effect::wrong,
       "a maximum has one constant operand",
       measured,
       on<Binary>([](const Binary& op, const Site& site) {
         return unless(op.function != BinaryFunction::maximum || !joins_two_tensors(site),
                       "both are computed");
       }),
       {Cure::decompose}},
      {"broadcast",
       Effect::refused,
       "a computed operand is a whole map, one value, or one for each pixel or channel; "
       "a minimum takes equal shapes",
       guide,
       on<Binary>(broadcast_breach),
       {Cure::decompose}},
  };
}

// Convolutions

bool is_depthwise(const Conv& op, const Site& site) {
  return op.groups > 1 && site.input(1)[1] == 1;
}

Breach group_breach(int32_t groups, const Site& site) {
  const int64_t filters = site.output()[1] / groups;
  return unless(groups == 1 || filters < 8 || filters % 8 == 0, "each group has ", filters,
                " filters");
}

Breach grouping_breach(const Site& site) {
  if (const auto* op = site.as<ConvTranspose>()) return group_breach(op->groups, site);
  const auto* op = site.as<Conv>();
  if (op == nullptr || has_form(op->window, {{1, 1}, {1, 2}, {3, 1}, {7, 2}})) return std::nullopt;
  return group_breach(op->groups, site);
}

Breach slow_conv_breach(const Conv& op, const Site& site) {
  const Window& window = op.window;
  const int32_t kernel = largest(window, &Slide::kernel);
  const int32_t dilation = largest(window, &Slide::dilation);
  const bool depthwise = is_depthwise(op, site);
  if (dilation > 1) {
    const bool listed = depthwise ? among(dilation, {2, 4}) : among(dilation, {2, 3, 4, 6, 8, 16});
    return unless(listed && kernel == 3 && largest(window, &Slide::stride) == 1, form_of(window));
  }
  const bool small = depthwise ? kernel <= 5 || has_form(window, {{9, 1}})
                               : kernel <= 7 || window.taps() == kernel;
  return unless(small && largest(window, &Slide::stride) < 4, form_of(window));
}

Limits conv_limits() {
  return {
      {"conv-weights",
       Effect::refused,
       "a convolution has at most 8 MiB of 8-bit weights",
       guide,
       on<Conv>([](const Conv&, const Site& site) {
         return unless(site.input(1).product() <= max_weights, "it has ", site.input(1).product(),
                       " weights");
       }),
       {Cure::split_channels, Cure::split_kernel},
       "use fewer channels"},
      {"conv-constant", Effect::refused, "a convolution's weights and bias are constant", guide,
       NodeCheck([](const Site& site) {
         const bool convolves = site.as<Conv>() != nullptr || site.as<ConvTranspose>() != nullptr;
         return unless(!convolves || (site.constant(1) != nullptr && site.constant(2) != nullptr),
                       "they are computed");
       })},
      {"conv-groups",
       Effect::refused,
       "a group has fewer than 8 filters or a multiple of 8, unless kernel and stride are 1 and 1, "
       "1 and 2, 3 and 1, or 7 and 2",
       guide,
       NodeCheck(grouping_breach),
       {Cure::split_channels, Cure::stride_afterwards},
       "give each group a multiple of 8 filters"},
      {"depthwise-7x7",
       Effect::refused,
       "a 7x7 depthwise convolution's map is smaller than 80x80",
       measured,
       on<Conv>([](const Conv& op, const Site& site) {
         const Shape map = site.input().part(2, 4);
         return unless(!is_depthwise(op, site) || !has_form(op.window, {{7, 1}, {7, 2}}) ||
                           std::min(map[0], map[1]) < 80,
                       "its map is ", join(map, "x"));
       }),
       {Cure::split_kernel},
       "use a 5x5 kernel"},
      {"dilation-3",
       Effect::wrong,
       "a convolution with dilation 3 has no map that is 9 or 10 wide",
       measured,
       on<Conv>([](const Conv& op, const Site& site) {
         return unless(op.window.x.dilation != 3 || !among(site.input()[3], {9, 10}), "its map is ",
                       site.input()[3], " wide");
       }),
       {Cure::fill_dilation}},
      {"conv-fast-path",
       Effect::slow,
       "a convolution has a stride below 4 and a kernel up to 7x7 or one line (depthwise: up to "
       "5x5, or 9x9); a dilated one is 3x3 at stride 1, with dilation 2, 3, 4, 6, 8 or 16 "
       "(depthwise: 2 or 4)",
       guide,
       on<Conv>(slow_conv_breach),
       {},
       "use 3x3 kernels at stride 1 or 2"},
  };
}

/// The padding that makes the output `stride` times the input, with the odd pixel at the end.
bool pads_as_tensorflow(const Slide& slide) {
  const int32_t total = slide.kernel - slide.stride;
  return slide.dilation == 1 && slide.pad_before == total / 2 &&
         slide.pad_after == total - total / 2;
}

bool is_pytorch_upsampling(const Window& window) {
  const auto pads = [](const Slide& slide) {
    return slide.pad_before == 1 && slide.pad_after == 0;
  };
  return has_form(window, {{3, 2}}) && largest(window, &Slide::dilation) == 1 && pads(window.y) &&
         pads(window.x);
}

Breach deconv_breach(const ConvTranspose& op, const Site& /*site*/) {
  const Window& window = op.window;
  if (!has_form(window, {{16, 8}, {8, 8}, {8, 4}, {4, 4}, {4, 2}, {3, 2}, {2, 2}, {1, 1}})) {
    return form_of(window);
  }
  return unless((pads_as_tensorflow(window.y) && pads_as_tensorflow(window.x)) ||
                    is_pytorch_upsampling(window),
                form_of(window), " and it crops ", sides(window, &Slide::pad_before),
                " before and ", sides(window, &Slide::pad_after), " after");
}

Limits deconv_limits() {
  return {
      {"deconv-form",
       Effect::refused,
       "a transposed convolution's kernel and stride are 16 and 8, 8 and 8, 8 and 4, 4 and 4, 4 "
       "and "
       "2, 3 and 2, 2 and 2, or 1 and 1, with TensorFlow's SAME padding",
       guide,
       on<ConvTranspose>(deconv_breach),
       {Cure::widen_kernel, Cure::conv_and_shuffle},
       "use a 4x4 kernel at stride 2, or a resize and a convolution"},
      {"deconv-output-padding",
       Effect::wrong,
       "a 3x3 transposed convolution at stride 2 does not have padding 1 with output padding 1",
       measured,
       on<ConvTranspose>([](const ConvTranspose& op, const Site&) {
         return unless(!is_pytorch_upsampling(op.window), "it has both");
       }),
       {Cure::widen_kernel, Cure::conv_and_shuffle},
       "use a 4x4 kernel"},
      {"deconv-2x2",
       Effect::wrong,
       "a transposed convolution is not 2x2 at stride 2",
       measured,
       on<ConvTranspose>([](const ConvTranspose& op, const Site&) {
         return unless(!has_form(op.window, {{2, 2}}), form_of(op.window));
       }),
       {Cure::conv_and_shuffle, Cure::widen_kernel},
       "use a 1x1 convolution and a pixel shuffle"},
  };
}

// Pools and resizing

Breach max_pool_breach(const Pool& op, const Site& site) {
  const Window& window = op.window;
  const Shape map = site.input().part(2, 4);
  // The guide lists these whatever the map.
  const bool listed = has_form(window, {{2, 1}, {2, 2}, {3, 1}, {3, 2}, {5, 1}, {9, 1}, {13, 1}});
  const bool within = window.taps() > 1 && window.y.kernel <= map[0] && window.x.kernel <= map[1];
  return unless(op.kind != Pooling::max || listed || within, form_of(window), " on a map of ",
                join(map, "x"));
}

Breach resize_breach(const Resize& op, const Site& /*site*/) {
  if (op.interpolation == Interpolation::cubic) return "it is cubic";
  // The zoo compiles TFLite's nearest resizes, whose coordinates are not among those listed.
  if (op.interpolation == Interpolation::nearest) return std::nullopt;
  return unless(op.coordinates != Coordinates::tf_half_pixel_for_nn &&
                    op.coordinates != Coordinates::half_pixel_symmetric,
                "its coordinates are ", op.coordinates);
}

Limits pool_limits() {
  return {
      {"max-pool",
       Effect::refused,
       "a max pool's kernel has more than one pixel, and fits its map unless it is 2x2, 3x3, or "
       "5x5, 9x9 or 13x13 at stride 1",
       guide,
       on<Pool>(max_pool_breach),
       {Cure::as_slices, Cure::chain_pools}},
      {"pool-dilation",
       Effect::refused,
       "a pool is not dilated",
       guide,
       on<Pool>([](const Pool& op, const Site&) {
         return unless(largest(op.window, &Slide::dilation) == 1, form_of(op.window));
       }),
       {Cure::as_conv, Cure::as_slices}},
      {"average-pool",
       Effect::refused,
       "an average is taken over fewer than 8000 pixels",
       notes,
       on<Pool>([](const Pool& op, const Site&) {
         return unless(op.kind != Pooling::average || op.window.taps() < max_pooled_pixels,
                       form_of(op.window));
       }),
       {Cure::chain_pools},
       "pool in two stages"},
      {"resize-mode",
       Effect::refused,
       "a resize is nearest, or bilinear with half-pixel, corner-aligned or asymmetric coordinates",
       guide,
       on<Resize>(resize_breach),
       {Cure::as_products},
       "resize bilinearly"},
      {"resize-rows", Effect::refused, "a resize has at most 4096 rows", guide,
       on<Resize>([](const Resize&, const Site& site) {
         const int64_t rows = std::max(site.input()[2], site.output()[2]);
         return unless(rows <= max_resized_rows, "it has ", rows);
       })},
  };
}

// Products, norms and reductions

/// Axis 1, or the last, which the parser takes for the channels or the width.
template <class Op>
Breach line_breach(const Op& op, const Site& site) {
  return unless(op.axis == 1 || op.axis == site.input().rank() - 1, "it works along axis ", op.axis,
                " of ", site.input());
}

Breach reduce_breach(const Reduce& op, const Site& site) {
  const int rank = site.input().rank();
  const std::optional<Site> from = site.producer();
  const bool channels_last = rank < 4 || (from && from->as<Transpose>() != nullptr);
  const bool on_channels = op.axis == 1 || (channels_last && op.axis == rank - 1);
  const bool adds = op.kind == Reduction::sum || op.kind == Reduction::mean;
  return unless(adds ? op.axis != 0 : on_channels, "it works along axis ", op.axis, " of ",
                site.input());
}

Limits product_limits() {
  return {
      {"matmul", Effect::refused,
       "a matrix product has a constant operand, or is part of an attention block", guide,
       on<MatMul>([](const MatMul&, const Site& site) {
         return unless(!is_live_product(site) || in_attention(site),
                       "both operands are computed, with no softmax between two such products");
       })},
      {"attention-tokens",
       Effect::slow,
       "an attention block has fewer than 2304 tokens",
       notes,
       on<Softmax>([](const Softmax& op, const Site& site) {
         const int64_t tokens = site.input()[op.axis];
         return unless(tokens < many_tokens || !in_attention(site), "it has ", tokens);
       }),
       {},
       "attend on a smaller map"},
      {"dense-rows",
       Effect::refused,
       "a map flattened for a dense layer has at most 255 rows",
       guide,
       on<MatMul>([](const MatMul&, const Site& site) {
         const Shape map = before_reshape(site);
         const bool flattened = map.rank() == 4 && long_axes(site.input()) == 1;
         return unless(!flattened || map[2] <= max_flattened_rows, "its shape is ", map);
       }),
       {},
       "pool before the dense layer"},
      {"softmax-axis",
       Effect::refused,
       "a softmax works along the channels or the last axis",
       guide,
       on<Softmax>(line_breach<Softmax>),
       {Cure::to_channel_axis}},
      {"norm-axis",
       Effect::refused,
       "a layer norm works along the channels or the last axis",
       guide,
       on<LayerNorm>(line_breach<LayerNorm>),
       {Cure::to_channel_axis, Cure::decompose}},
      {"one-group-norm",
       Effect::wrong,
       "a group norm has more than one group",
       measured,
       on<LayerNorm>([](const LayerNorm&, const Site& site) {
         const Shape map = before_reshape(site);
         return unless(map.rank() != 4 || long_axes(map) < 3 || long_axes(site.input()) > 1,
                       "it normalizes all of ", map, " at once");
       }),
       {},
       "use several groups, or a layer norm over the channels"},
      {"reduce-axis",
       Effect::refused,
       "a minimum or maximum is taken along the channels, and a sum or mean not along the batch",
       guide,
       on<Reduce>(reduce_breach),
       {Cure::as_pool, Cure::to_channel_axis, Cure::reshape_to_4d}},
  };
}

// Moving data

Breach slice_breach(const Slice& op, const Site& site) {
  for (int axis = 0; axis < op.steps.rank(); ++axis) {
    const int64_t step = op.steps[axis];
    const bool on_channels = axis == 1 && site.input().rank() == 4;
    if (op.shape[axis] > 1 && (step < 1 || (step > 1 && on_channels))) {
      return cat("its step along axis ", axis, " is ", step);
    }
  }
  return std::nullopt;
}

bool feeds_softmax(const Site& site) {
  const std::vector<Site> readers = site.readers();
  return std::any_of(readers.begin(), readers.end(), [](const Site& next) {
    return next.as<Softmax>() != nullptr ||
           (next.as<Transpose>() != nullptr && feeds_softmax(next));
  });
}

Breach bins_breach(const Reshape& op, const Site& site) {
  const Shape from = site.input();
  const bool splits = from.rank() == 3 && op.shape.rank() == 4 && long_axes(op.shape) == 3;
  return unless(!splits || !feeds_softmax(site) || in_attention(site), "it turns ", from, " into ",
                op.shape);
}

Breach transpose_breach(const Transpose& op, const Site& site) {
  const bool moves_rows =
      op.order == Permutation{0, 1, 3, 2} || op.order == Permutation{0, 2, 1, 3};
  return unless(!moves_rows || site.input().product() < max_transposed || in_attention(site),
                "its shape is ", site.input());
}

Limits movement_limits() {
  return {
      {"pad-mode",
       Effect::wrong,
       "padding is constant; the parser makes zeros of any other",
       measured,
       on<Pad>([](const Pad& op, const Site&) {
         return unless(op.mode == Padding::constant, "its mode is ", op.mode);
       }),
       {Cure::as_slices},
       "pad with zeros"},
      {"pad-value",
       Effect::refused,
       "constant padding is zero",
       guide,
       on<Pad>([](const Pad& op, const Site&) {
         return unless(op.mode != Padding::constant || op.value == 0, "it is ", op.value);
       }),
       {Cure::as_slices},
       "pad with zeros"},
      {"concat-axis",
       Effect::refused,
       "feature maps are not joined along the batch",
       guide,
       on<Concat>([](const Concat& op, const Site& site) {
         return unless(op.axis != 0 || site.output().rank() < 4, "it joins them into ",
                       site.output());
       }),
       {Cure::reshape_to_4d}},
      {"slice-step",
       Effect::refused,
       "a slice steps forwards, and by 1 along the channels",
       guide,
       on<Slice>(slice_breach),
       {Cure::as_conv, Cure::as_slices}},
      {"reshape-bins",
       Effect::refused,
       "a flattened map is not split into groups for a softmax, except in an attention block",
       forum,
       on<Reshape>(bins_breach),
       {},
       "cut the model before its box decoding"},
      {"transpose-size", Effect::refused,
       "a map whose height is swapped with its width or channels is smaller than 1.5 MiB", guide,
       on<Transpose>(transpose_breach)},
      {"space-to-depth",
       Effect::refused,
       "there is no SpaceToDepth operator",
       measured,
       no_operators({"space_to_depth"}),
       {Cure::as_conv}},
  };
}

Limit row_limit() {
  return {"row-size",
          Effect::refused,
          "a row of a convolution's map, its width times its channels, is at most 128 KiB",
          measured,
          on<Conv>([](const Conv&, const Site& site) -> Breach {
            // A single row is a sequence, and the zoo's transformers have far longer ones.
            for (const Shape& map : {site.input(), site.output()}) {
              if (map[2] > 1 && map[1] * map[3] > max_row) return cat("its shape is ", map);
            }
            return std::nullopt;
          }),
          {},
          "use a narrower input or fewer channels"};
}

}  // namespace

std::vector<Limit> limits(Line line) {
  Limits all = tensor_limits(line);
  for (const auto topic : {operator_limits, conv_limits, deconv_limits, pool_limits, product_limits,
                           movement_limits}) {
    const Limits some = topic();
    all.insert(all.end(), some.begin(), some.end());
  }
  // It depends on the chip's memory, and is known only of Hailo-8.
  if (line == Line::hailo8) all.push_back(row_limit());
  return all;
}

}  // namespace edgewise::hailo
