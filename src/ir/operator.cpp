#include "ir/operator.h"

namespace edgewise {

std::string_view operator_name(const Operator& op) {
  return std::visit([]<class Op>(const Op&) { return Op::name; }, op);
}

std::string operator_label(const Operator& op) {
  return std::visit(
      []<class Op>(const Op& concrete) {
        if constexpr (requires { concrete.function; }) {
          return cat(concrete.function);
        } else if constexpr (requires { concrete.op_type; }) {
          return concrete.op_type;
        } else if constexpr (requires { concrete.kind; }) {
          return cat(concrete.kind, "_", Op::name);
        } else {
          return cat(Op::name);
        }
      },
      op);
}

bool is_operator_label(std::string_view label) {
  const auto has_it = [&]<class Op>(const Op& op) {
    if constexpr (requires { op.function; }) {
      return enum_named<decltype(op.function)>(label).has_value();
    } else if constexpr (requires { op.kind; }) {
      const size_t end = label.rfind('_');
      return label.substr(end + 1) == Op::name &&
             enum_named<decltype(op.kind)>(label.substr(0, end));
    } else {
      return label == Op::name;
    }
  };
  return
      [&]<class... Ops>(const std::variant<Ops...>&) { return (has_it(Ops{}) || ...); }(Operator());
}

Traits traits_of(const Operator& op) {
  return std::visit([]<class Op>(const Op&) { return Op::traits; }, op);
}

bool is_undefined(const Operator& op) {
  const auto* opaque = std::get_if<Opaque>(&op);
  return opaque != nullptr && !opaque->can_run();
}

bool keeps_scale(const Operator& op) {
  return std::visit(
      []<class Op>(const Op& concrete) {
        if constexpr (requires { concrete.keeps_scale(); }) return concrete.keeps_scale();
        return Op::traits.moves_data;
      },
      op);
}

bool normalizes_levels(const Operator& op, const Type& input) {
  return is_quantized_as(input, DType::uint16) && std::visit(
                                                      []<class Op>(const Op&) {
                                                        return requires { &Op::evaluate_levels; };
                                                      },
                                                      op);
}

std::optional<Operator> reordered(const Operator& op, const Permutation& order) {
  return std::visit(
      [&]<class Op>(const Op& concrete) -> std::optional<Operator> {
        if constexpr (requires { concrete.reordered(order); }) return concrete.reordered(order);
        if (Op::traits.elementwise) return concrete;
        return std::nullopt;
      },
      op);
}

Type infer_type(const Operator& op, Types inputs, Layout layout) {
  const Traits traits = traits_of(op);
  require(std::ssize(inputs) >= traits.min_inputs && std::ssize(inputs) <= traits.max_inputs,
          operator_name(op), " cannot take ", counted(inputs.size(), "input"));
  std::vector<Type> seen(inputs.begin(), inputs.end());
  if (!traits.integer_sums && !std::holds_alternative<Lookup>(op)) {
    for (Type& type : seen) {
      if (type.is_quantized()) type = Type::float32(type.shape);
    }
  }
  const bool channels_last = traits.spatial && layout == Layout::nhwc;
  if (channels_last) {
    require(seen[0].shape.rank() == 4, "expected 4 axes, found ", seen[0].shape);
    seen[0].shape = as_nchw(seen[0].shape, layout);
  }
  Type result = std::visit([&](const auto& concrete) { return concrete.infer(seen); }, op);
  // The runtime may hold the padded input, however few windows it then takes from it.
  const auto* conv = std::get_if<Conv>(&op);
  if (const auto* pool = std::get_if<Pool>(&op); conv != nullptr || pool != nullptr) {
    const Window& window = conv != nullptr ? conv->window : pool->window;
    const auto [n, channels, height, width] = seen[0].shape.as<4>();
    check_type(seen[0].with_shape({n, channels, window.y.padded(height), window.x.padded(width)}));
  }
  if (channels_last) result.shape = permute(result.shape, nchw_to_nhwc());
  check_shape(result.shape);
  return result;
}

int64_t count_macs(const Operator& op, Types inputs, const Type& output) {
  return std::visit(
      [&](const auto& concrete) -> int64_t {
        if constexpr (requires { concrete.macs(inputs, output); }) {
          return concrete.macs(inputs, output);
        }
        return 0;
      },
      op);
}

void evaluate_plain(const Operator& op, Inputs inputs, View output) {
  std::visit(
      [&](const auto& concrete) {
        if constexpr (requires { concrete.evaluate_levels(inputs, output); }) {
          if (inputs[0].type().is_quantized()) return concrete.evaluate_levels(inputs, output);
        }
        concrete.evaluate(inputs, output);
      },
      op);
}

}  // namespace edgewise
