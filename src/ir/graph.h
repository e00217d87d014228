#pragma once

#include <string>
#include <vector>

#include "ir/operator.h"

namespace edgewise {

/// An index into Graph::values.
using ValueId = int32_t;

struct Value {
  std::string name;  ///< In the user's file; empty for a value that only a rewrite made.
  Type type;
  std::optional<Tensor> constant;
  /// Where the axes are stored in another order than in the user's file: its shape, and that order.
  Shape source_shape;
  Permutation source_order;

  const Shape& shape_in_source() const {
    return source_shape.rank() > 0 ? source_shape : type.shape;
  }
};

enum class Device { npu, host };
constexpr auto names(Device) { return std::array{"npu", "host"}; }

/// A run of nodes on one device. For the cpu target, `npu` marks what may be quantized.
struct Segment {
  Device device = Device::npu;
  /// Above 1, its tensors hold that many items, which it treats alike and one by one.
  int32_t repeat = 1;

  bool operator==(const Segment& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("device", self.device);
    field("repeat", self.repeat);
  }
};

/// What a node is to the model, while that is cut or fitted to a chip. The graph then has one
/// segment for each zone, as `zone_segments` gives them.
enum class Zone : int32_t {
  lead,  ///< Before the network: preprocessing, or the user's choice.
  network,
  per_item,  ///< Of the network. All its tensors have the items first.
  asked,     ///< The user wants it on the host.
  evicted,   ///< It breaks a limit.
  drawn,     ///< It fits, but saves crossings on the host.
  joint,     ///< A reshape of the items, which the host joins anyway.
  tail
};

/// Where a node came from and where it runs. Rewrites hand it on to the nodes that they make.
struct Origin {
  std::vector<std::string> sources;  ///< The user's nodes; the last one gives the output.
  int32_t segment = 0;               ///< An index into Graph::segments.

  Zone zone() const { return static_cast<Zone>(segment); }
  void move_to(Zone zone) { segment = static_cast<int32_t>(zone); }
};

struct Node {
  Operator op;
  std::vector<ValueId> inputs;
  ValueId output = 0;
  Origin origin;

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&op);
  }
  /// The inputs whose elements a node that only moves or chooses them passes on.
  std::span<const ValueId> data_inputs() const {
    return std::span(inputs).first(as<Concat>() != nullptr ? inputs.size() : 1);
  }
  bool is(UnaryFunction function) const {
    return as<Unary>() != nullptr && as<Unary>()->function == function;
  }
  bool is(BinaryFunction function) const {
    return as<Binary>() != nullptr && as<Binary>()->function == function;
  }
};

/// Values with static shapes, and nodes in running order. It serves every stage from import to
/// the compiled model.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<ValueId> heads;  ///< What decoders read in place of the outputs.
  std::vector<Segment> segments{Segment{}};
  Layout layout = Layout::nchw;

  const Type& type(ValueId id) const { return values[id].type; }
  const Shape& shape(ValueId id) const { return values[id].type.shape; }
  /// Null for a value that is computed.
  const Tensor* constant(ValueId id) const {
    return values[id].constant ? &*values[id].constant : nullptr;
  }
  /// The value of a float constant with one element.
  std::optional<float> number(ValueId id) const;
  /// Null for an input or a constant. It needs nodes in the order of their outputs' numbers, as a
  /// Builder and `pruned` leave them; otherwise use Dataflow.
  const Node* producer(ValueId id) const;
  std::vector<Type> types(std::span<const ValueId> ids) const;
  Device device(const Node& node) const { return segments[node.origin.segment].device; }
  /// The outputs, then the heads: all that must survive a rewrite.
  std::vector<ValueId> results() const;
};

/// Who makes and who reads each value. Valid until the graph changes.
class Dataflow {
 public:
  explicit Dataflow(const Graph& graph);

  /// Null for an input or a constant.
  const Node* producer(ValueId id) const { return producers_[id]; }
  /// A node that reads the value twice is listed twice.
  std::span<const Node* const> consumers(ValueId id) const {
    return std::span(consumers_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }
  bool is_result(ValueId id) const { return results_[id]; }
  /// The one reader of a value that nothing else needs, or null.
  const Node* sole_consumer(ValueId id) const;
  /// The nearest node above `id` that does more than move its first input's data, or null.
  const Node* computing_producer(ValueId id) const;

 private:
  std::vector<const Node*> producers_;
  std::vector<const Node*> consumers_;  ///< Of one value after another.
  std::vector<uint32_t> starts_;        ///< Where each value's are in `consumers_`.
  std::vector<bool> results_;
};

/// For each value, whether one of `results` needs it. The search does not go beyond `frontier`.
std::vector<bool> needed_for(const Graph& graph, std::span<const ValueId> results,
                             std::span<const ValueId> frontier = {});

/// For each value, whether it is one of `sources` or is computed from one.
std::vector<bool> downstream_of(const Graph& graph, std::span<const ValueId> sources);

/// The part that computes `outputs` and `heads` from `inputs`, renumbered. Throws Invalid if
/// those inputs are not enough.
Graph subgraph(Graph graph, std::span<const ValueId> inputs, std::span<const ValueId> outputs,
               std::span<const ValueId> heads = {});

/// Without the nodes and values that no result needs.
Graph pruned(Graph graph);

/// Whether some node cannot be run for want of a definition.
bool has_undefined(const Graph& graph);

/// Throws Invalid unless every index, type and attribute is sound. Loaders rely on it.
void verify(const Graph& graph);

struct Cost {
  int64_t macs = 0;
  int64_t int8_macs = 0;
  int64_t integer_macs = 0;  ///< In 8 or 16 bits.
  int64_t constant_bytes = 0;

  double int8_share() const {
    return macs == 0 ? 0 : static_cast<double>(int8_macs) / static_cast<double>(macs);
  }
};

Cost cost_of(const Graph& graph);

}  // namespace edgewise
