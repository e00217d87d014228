#pragma once

#include <functional>

#include "passes/legalize/legalization.h"
#include "targets/site.h"

// A chip's limits are declared once, and give the check, its message and the manual's page.

namespace edgewise {

/// What the vendor's compiler does with a node that breaks the limit.
enum class Effect { refused, cpu, slow, wrong };
constexpr auto names(Effect) { return std::array{"refused", "cpu", "slow", "wrong"}; }

struct Evidence {
  std::string_view source;  ///< A document or a tool, with its version.
  bool verified = false;    ///< `./dev vendors` sees that tool behave so.
};

/// What breaks the limit, such as "its kernel is 33x33", or null if nothing does.
using Breach = std::optional<std::string>;

template <class... Parts>
Breach unless(bool within, const Parts&... found) {
  return within ? std::nullopt : Breach(cat(found...));
}

/// The tensors that enter and leave one NPU segment, for one item.
struct Boundary {
  std::vector<Type> inputs;
  std::vector<Type> outputs;
};

/// The ONNX opsets that the vendor's parser takes.
struct Opsets {
  int64_t lowest = 0;
  int64_t highest = 0;
};

using NodeCheck = std::function<Breach(const Site&)>;
using BoundaryCheck = Breach (*)(const Boundary&);

struct Limit {
  std::string_view name;  ///< Unique on its chip: `conv-kernel`.
  Effect effect = Effect::refused;
  std::string text;  ///< What must hold: "a convolution's kernel sides are at most 31".
  Evidence evidence;
  std::variant<NodeCheck, BoundaryCheck, Opsets> check;
  /// Tried in turn. One is taken only if all that it makes fits, once legalized in its turn.
  std::vector<Legalization> legalizations = {};
  std::string_view remedy = {};  ///< What the user can change: "use a smaller kernel".
};

using Limits = std::vector<Limit>;

Limits joined(std::initializer_list<Limits> topics);

/// A check that looks only at nodes of one operator: `on<Conv>([](const Conv&, const Site&) {…})`.
template <class Op, class Check>
NodeCheck on(Check check) {
  return [check](const Site& site) -> Breach {
    const Op* op = site.as<Op>();
    return op != nullptr ? check(*op, site) : std::nullopt;
  };
}

/// Broken by every operator whose `operator_label` is not among these words. Each chip has such a
/// list, so that a new operator fits none by default. Throws Invalid for a word that is no label.
NodeCheck only_operators(std::string_view labels);
/// Broken by every operator whose `operator_label` is listed.
NodeCheck no_operators(std::string_view labels);
/// Broken by a node that reads or gives integers or booleans that are computed.
NodeCheck only_real_numbers();

/// "3x5" for one property of a window: `sides(window, &Slide::kernel)`.
std::string sides(const Window& window, int32_t Slide::*property);
int32_t largest(const Window& window, int32_t Slide::*property);
int32_t largest_padding(const Window& window);

}  // namespace edgewise
