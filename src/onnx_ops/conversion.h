#pragma once

#include <map>

#include "ir/builder.h"
#include "ir/onnx_node.h"
#include "onnx_ops/element_type.h"

namespace edgewise::onnx_format {

/// Valid ONNX that Edgewise has no way to express.
class Unsupported : public Invalid {
 public:
  using Invalid::Invalid;
};

/// The node's shapes depend on an input that is known only at run time.
class NeedsValue : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

template <class... Parts>
void require_support(bool condition, const Parts&... what) {
  if (!condition) throw Unsupported(cat(what..., " is not supported"));
}

using Integers = std::vector<int64_t>;

/// What a converter sees of one node. Every accessor throws Invalid where the file is wrong.
class Conversion {
 public:
  Builder& b;
  const FileNode& node;
  int64_t opset;
  std::vector<std::optional<ValueId>> inputs;
  std::vector<ValueId> outputs;
  bool was_training = false;  ///< Set by a converter that ignores a training flag.
  bool wants_bounds = false;  ///< A shape that depends on data is to be taken at its largest.

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  ValueId input(size_t index) const;
  std::vector<ValueId> all_inputs() const;
  Shape shape(size_t index) const { return b.shape(input(index)); }
  /// These three throw NeedsValue for an input that is computed.
  Tensor constant(size_t index) const;
  std::vector<float> constant_floats(size_t index) const;
  Integers constant_integers(size_t index) const;

  template <class T>
  std::optional<T> attribute(std::string_view name) const {
    const auto found = node.attributes.find(name);
    if (found == node.attributes.end()) return std::nullopt;
    require_support(!std::holds_alternative<std::monostate>(found->second),
                    "the type of the attribute `", name, "`");
    require(std::holds_alternative<T>(found->second), "the attribute `", name,
            "` has the wrong type");
    return std::get<T>(found->second);
  }
  int64_t integer(std::string_view name, int64_t fallback) const {
    return attribute<int64_t>(name).value_or(fallback);
  }
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, float fallback) const {
    return attribute<float>(name).value_or(fallback);
  }
  std::string text(std::string_view name, const char* fallback) const {
    return attribute<std::string>(name).value_or(fallback);
  }

  template <NamedEnum Enum>
  Enum choice(std::string_view name, const char* fallback) const {
    const std::optional<Enum> value = enum_named<Enum>(text(name, fallback));
    require_support(value.has_value(), "the ", name, " `", text(name, fallback), "`");
    return *value;
  }

  // Many attributes became constant inputs in later opsets. These read whichever is there.
  std::optional<Integers> integers(std::string_view name, size_t input_index) const;
  float real(std::string_view name, size_t input_index, float fallback) const;

  /// Input 0, for an operator that is defined here on floats alone.
  ValueId float_input() const;

  /// The attribute `axis`, as an axis of input 0.
  int axis(int64_t fallback) const;
};

/// Counts a negative axis from the end.
int normalized_axis(int64_t axis, int rank);

/// Narrows a size or step from the file.
int32_t small_integer(int64_t value);

/// `values`, one for each index of `axis`, shaped to broadcast against a tensor of `rank` axes.
ValueId along_axis(Builder& b, ValueId values, int axis, int rank);

/// Gives the first output. A converter with more fills `Conversion::outputs` too.
using Converter = ValueId (*)(Conversion&);
using Converters = std::map<std::string_view, Converter>;

}  // namespace edgewise::onnx_format
