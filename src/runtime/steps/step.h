#pragma once

#include <memory>

#include "base/thread_pool.h"
#include "ir/graph.h"
#include "kernels/kernel_set.h"

namespace edgewise::runtime {

/// The memory and threads of one run of one step.
struct Call {
  Inputs inputs;
  View output;
  ThreadPool& pool;
  std::byte* scratch;
  int64_t scratch_stride;

  std::byte* scratch_of(int thread) const { return scratch + thread * scratch_stride; }

  /// Calls `work(begin, end)`, or with a thread too, on ranges that cover `count` items, on several
  /// threads if the `elements` that they come to are worth the hand-over. Each thread gets several,
  /// so that a slow core does not set the pace.
  template <class Work>
  void share(int64_t count, int64_t elements, Work work) const {
    constexpr int64_t elements_per_task = 16384;
    const int64_t threads = pool.size();
    int64_t tasks = std::clamp<int64_t>(std::min(elements / elements_per_task, count), 1,
                                        threads > 1 ? 4 * threads : 1);
    if (tasks > threads) tasks -= tasks % threads;
    pool.for_each_in_place(tasks, [&](int64_t task, int thread) {
      if constexpr (std::is_invocable_v<Work, int64_t, int64_t>) {
        work(count * task / tasks, count * (task + 1) / tasks);
      } else {
        work(count * task / tasks, count * (task + 1) / tasks, thread);
      }
    });
  }
};

/// A node made ready for this CPU. Running it changes nothing in it and allocates nothing.
class Step {
 public:
  virtual ~Step() = default;
  /// For a profile.
  virtual std::string_view kernel() const { return "vector"; }
  /// For each thread.
  virtual int64_t scratch_bytes() const { return 0; }
  virtual void run(const Call& call) const = 0;
};

/// A node that a product applies to its results before it stores them.
struct Fused {
  const Node* node = nullptr;
  std::optional<ValueId> operand;  ///< What a Binary reads besides them.
};

/// Which of the integer layers that it is exact for use Winograd's method.
enum class Winograd { never, where_faster, always };

/// A row is a run along the last axis, such as a pixel's channels.
inline int64_t row_length(const Type& type) {
  return type.shape.rank() > 0 ? type.shape.back() : 1;
}
inline int64_t dense_pitch(const Type& type) { return row_length(type) * element_size(type.dtype); }

/// What a step is made from. The graph outlives the step.
struct Site {
  const Graph& graph;
  const Node& node;
  const kernels::KernelSet& kernels;
  std::span<const Fused> fused{};
  std::span<const int64_t> pitches{};  ///< For each value; without them, all are dense.
  Winograd winograd = Winograd::where_faster;

  const Type& input(size_t index) const { return graph.type(node.inputs[index]); }
  const Type& output() const { return graph.type(node.output); }
  /// What the step stores.
  ValueId result() const { return (fused.empty() ? node : *fused.back().node).output; }
  /// The bytes from one of a value's rows to the next.
  int64_t pitch(ValueId id) const {
    return pitches.empty() ? dense_pitch(graph.type(id)) : pitches[id];
  }
};

inline kernels::Encoding encoding_of(const Type& type) {
  if (!type.is_quantized()) return {};
  require(type.holds_activations(), "only a convolution takes ", type.dtype, " weights");
  return {true, type.quantization->scale(), type.quantization->zero_point,
          type.dtype == DType::uint16};
}

/// The `index`th of `parts` nearly equal parts of `total`.
struct Share {
  int64_t first;
  int64_t count;

  Share(int64_t total, int64_t index, int64_t parts)
      : first(total * index / parts), count(total * (index + 1) / parts - first) {}
};

/// Wide products take a uint16 less this, as an int16.
inline constexpr int32_t wide_centre = 32768;

/// What is taken off the levels of that input before the kernel multiplies them.
inline int32_t centre_of(const Type& input, const kernels::ProductKernel& kernel) {
  if (input.dtype != DType::uint16) return kernel.centre;
  return kernel.operands == kernels::Operands::byte_quads ? kernel.centre * 0x101 : wide_centre;
}

/// Sets word `slot` of the two parts that a wide product's sum starts from.
inline void start_wide_sum(int64_t sum, std::byte* low, std::byte* high, int64_t slot) {
  reinterpret_cast<int32_t*>(low)[slot] = static_cast<int32_t>(sum & UINT16_MAX);
  reinterpret_cast<int32_t*>(high)[slot] = static_cast<int32_t>(sum >> 16);
}

std::unique_ptr<Step> make_conv_step(const Site& site);
std::unique_ptr<Step> make_matmul_step(const Site& site);
std::unique_ptr<Step> make_pool_step(const Site& site);
std::unique_ptr<Step> make_resize_step(const Site& site);
std::unique_ptr<Step> make_bilinear_step(const Site& site);
std::unique_ptr<Step> make_unary_step(const Site& site);
std::unique_ptr<Step> make_gain_step(const Site& site);
std::unique_ptr<Step> make_lookup_step(const Site& site);
std::unique_ptr<Step> make_copy_step(const Site& site);
std::unique_ptr<Step> make_transpose_step(const Site& site);
/// For a Transpose or a Slice, if it moves only a few bytes at a time. Otherwise null.
std::unique_ptr<Step> make_pick_step(const Site& site);
/// For a Compare or a Select, if each operand is whole or a single value. Otherwise null.
std::unique_ptr<Step> make_mask_step(const Site& site);
std::unique_ptr<Step> make_binary_step(const Site& site);
std::unique_ptr<Step> make_softmax_step(const Site& site);
std::unique_ptr<Step> make_layer_norm_step(const Site& site);
/// For a node that `normalizes_levels`.
std::unique_ptr<Step> make_level_step(const Site& site);

/// Whether a step for `op` reads and writes quantized values in any mix with floats. For the other
/// operators, a compiled graph has to convert them.
bool converts_operands(const Operator& op);

/// Whether the node's step can read and write values with gaps between their rows.
bool takes_pitches(const Graph& graph, const Node& node);

/// Throws Invalid for operands that the operator's step cannot take.
std::unique_ptr<Step> make_step(const Site& site);

}  // namespace edgewise::runtime
