#include <map>

#include "base/aligned_buffer.h"
#include "runtime/attention.h"

namespace edgewise::runtime {
namespace {

/// The joined launches as steps for so many rows of one matrix.
class Band {
 public:
  Band(const Graph& whole, const Launch& joined, int64_t rows, const kernels::KernelSet& kernels)
      : shape_(whole.shape(joined.output)) {
    std::map<ValueId, ValueId> made;
    for (const Node* node : joined.nodes()) {
      Node own{node->as<Softmax>() != nullptr ? Softmax{1} : node->op, {}, 0, {}};
      for (const ValueId id : node->inputs) {
        const bool is_right = node->as<MatMul>() != nullptr && own.inputs.size() == 1;
        own.inputs.push_back(made.contains(id) ? made[id]
                                               : add_input(whole, joined, id, is_right ? 0 : rows));
      }
      const Type& type = whole.type(node->output);
      own.output = made[node->output] = add_value(type.with_shape({rows, type.shape.back()}), {});
      graph_.nodes.push_back(std::move(own));
    }
    graph_.outputs = {made[joined.output]};
    launches_ = schedule(graph_, true);
    for (const Launch& launch : launches_) {
      steps_.push_back(make_step({graph_, *launch.node, kernels, launch.fused}));
      step_bytes_ = std::max(step_bytes_, steps_.back()->scratch_bytes());
      if (&launch == &launches_.back()) break;
      places_[launch.output].offset = value_bytes_;
      value_bytes_ += round_up(graph_.type(launch.output).bytes(), buffer_alignment);
    }
  }

  int64_t scratch_bytes() const { return value_bytes_ + step_bytes_; }

  /// Its values go into the scratch of the call's first thread.
  void run(const Call& call, int64_t matrix, int64_t first_row) const {
    const auto view_of = [&](ValueId id) {
      const Type& type = graph_.type(id);
      const Place& place = places_[id];
      if (!place.input) return ConstView(type, call.scratch + place.offset);
      const ConstView all = call.inputs[*place.input];
      const int64_t row =
          MatMul::matrix_for(matrix, with_rank(all.shape(), shape_.rank()), shape_) * place.height +
          (place.is_cut ? first_row : 0);
      return ConstView(type, all.data() + row * dense_pitch(type));
    };
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Launch& launch = launches_[index];
      std::array<ConstView, 2 + kernels::Store::most_ops> inputs;
      std::ranges::transform(launch.inputs, inputs.begin(), view_of);
      const Type& type = graph_.type(launch.output);
      const int64_t row = matrix * shape_[shape_.rank() - 2] + first_row;
      const View output(type, index + 1 < steps_.size()
                                  ? call.scratch + places_[launch.output].offset
                                  : call.output.data() + row * dense_pitch(type));
      steps_[index]->run({std::span(inputs).first(launch.inputs.size()), output, call.pool,
                          call.scratch + value_bytes_, call.scratch_stride});
    }
  }

 private:
  struct Place {
    std::optional<size_t> input;  ///< Among the call's.
    int64_t height = 0;           ///< Of that one's matrices.
    bool is_cut = false;          ///< Only the band's rows of it are read.
    int64_t offset = 0;           ///< Otherwise, in the scratch.
  };

  ValueId add_value(Type type, const Place& place) {
    graph_.values.emplace_back().type = std::move(type);
    places_.push_back(place);
    return static_cast<ValueId>(places_.size() - 1);
  }

  /// With 0 `rows`, all of a matrix is read.
  ValueId add_input(const Graph& whole, const Launch& joined, ValueId id, int64_t rows) {
    const Shape shape = with_rank(whole.shape(id), shape_.rank());
    const int64_t height = shape[shape.rank() - 2];
    const bool is_cut = rows > 0 && height > 1;
    const ValueId own =
        add_value(whole.type(id).with_shape({is_cut ? rows : height, shape.back()}),
                  {std::ranges::find(joined.inputs, id) - joined.inputs.begin(), height, is_cut});
    graph_.inputs.push_back(own);
    return own;
  }

  Shape shape_;  ///< Of the whole result.
  Graph graph_;
  std::vector<Place> places_;  ///< For each value.
  std::vector<Launch> launches_;
  std::vector<std::unique_ptr<Step>> steps_;
  int64_t value_bytes_ = 0;
  int64_t step_bytes_ = 0;
};

class AttentionStep : public Step {
 public:
  AttentionStep(const Graph& graph, const Launch& launch, const kernels::KernelSet& kernels,
                int64_t band_bytes) {
    constexpr int64_t least_rows = 48;  // Each band packs the keys and the values again.
    const Type& scores = graph.type(launch.parts.front().output);
    matrices_ = MatMul::batch_of(scores.shape).product();
    rows_ = scores.shape[scores.shape.rank() - 2];
    parts_ = std::max<int64_t>(
        std::min(ceil_div(scores.bytes() / matrices_, band_bytes), rows_ / least_rows), 1);
    for (const int64_t rows : {rows_ / parts_, ceil_div(rows_, parts_)}) {
      bands_.try_emplace(rows, graph, launch, rows, kernels);
    }
  }

  std::string_view kernel() const override { return "attention"; }
  int64_t scratch_bytes() const override {
    return std::max(bands_.begin()->second.scratch_bytes(),
                    bands_.rbegin()->second.scratch_bytes());
  }

  void run(const Call& call) const override {
    const auto run_band = [this](const Call& own, int64_t index) {
      const Share rows(rows_, index % parts_, parts_);
      bands_.at(rows.count).run(own, index / parts_, rows.first);
    };
    const int64_t count = matrices_ * parts_;
    const int64_t threads = call.pool.size();
    if (count % threads != 0 && count < 4 * threads) {
      // Too few to keep all threads busy, so they share each one.
      for (int64_t index = 0; index < count; ++index) run_band(call, index);
      return;
    }
    call.pool.for_each_in_place(count, [&](int64_t index, int thread) {
      run_band({call.inputs, call.output, alone_, call.scratch_of(thread), 0}, index);
    });
  }

 private:
  int64_t matrices_ = 0;
  int64_t rows_ = 0;
  int64_t parts_ = 0;              ///< Of each matrix.
  std::map<int64_t, Band> bands_;  ///< By their rows.
  mutable ThreadPool alone_{1};    ///< Without workers it has no state, so all threads may use it.
};

}  // namespace

std::unique_ptr<Step> make_attention_step(const Graph& graph, const Launch& launch,
                                          const kernels::KernelSet& kernels, int64_t band_bytes) {
  return std::make_unique<AttentionStep>(graph, launch, kernels, band_bytes);
}

}  // namespace edgewise::runtime
