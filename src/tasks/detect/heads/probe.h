#pragma once

#include "tasks/detect/heads/head_map.h"

namespace edgewise {

/// A tensor with at most two long axes, seen with one of them as its rows.
struct Sheet {
  size_t tensor = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_step = 0;
  int64_t column_step = 0;

  float at(std::span<const Tensor> tensors, int64_t row, int64_t column) const {
    return tensors[tensor].view().as<float>()[row * row_step + column * column_step];
  }
};

/// Each float tensor in both orientations.
std::vector<Sheet> matrices_in(std::span<const Tensor> tensors);

std::vector<BoxFormat> all_box_formats(InputSize input);

/// Centre x and y, width and height.
std::array<float, 4> centred(const Box& box);
/// The same, in pixels, of the box that four adjacent columns spell.
std::array<float, 4> box_at(const BoxFormat& format, std::span<const Tensor> tensors,
                            const Sheet& matrix, int64_t row, int64_t column);

Shape long_axes(const Shape& shape);

/// One run of a tail. With a batch, it holds the last item alone.
struct Probe {
  std::vector<Tensor> inputs;
  std::vector<Tensor> results;
};

/// Everything that a model computes from `ends` alone, as a black box.
class TailProber {
 public:
  TailProber(const Model& model, std::span<const ValueId> ends, int32_t batch);

  /// Whether the tail goes on to pick candidates, so that the full list is no output.
  bool selects() const { return selects_; }
  /// Whether its constants may have been rounded to 8 bits.
  bool is_quantized() const { return quantized_; }
  /// Whether any result has the shape of a list of candidates.
  bool has_tables() const;
  /// Whether they may have been rounded to float16.
  bool is_half_precision() const;
  int32_t batch() const { return batch_; }
  const Graph& graph() const { return tail_; }

  /// Logits up to `amplitude`, mostly far smaller, so that both the slopes and the flat ends of the
  /// tail's functions are visited. Zeros for 0.
  std::vector<Tensor> logits(float amplitude) const;

  /// Gives the outputs, and where the tail selects also the tensors before them, last first.
  Probe dense(float amplitude) const;
  /// Whether the model's outputs need nothing but the ends.
  bool is_complete() const { return known_outputs_.size() == model_.graph.outputs.size(); }
  /// The model's outputs for one item's logits, as floats, with zeros for whatever else they need.
  std::vector<Tensor> final_outputs(std::span<const Tensor> logits) const;

 private:
  const Model& model_;
  int32_t batch_;
  Graph tail_;
  std::vector<size_t> known_outputs_;  ///< Those of the graph that the tail gives, as its first.
  bool selects_ = false;
  bool quantized_ = false;
};

/// The views of the tensors, at the position of their value, for a detector before `number_heads`.
std::vector<ConstView> views_by_value(std::span<const ValueId> values,
                                      std::span<const Tensor> tensors);

}  // namespace edgewise
