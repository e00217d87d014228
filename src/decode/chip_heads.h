#pragma once

#include "tensor/native.h"

namespace edgewise {

/// Heads that stay in a chip's memory. A decoder reads only the cells that may hold a result.
class ChipHeads {
 public:
  /// `head` has its axes in NCHW order, if there are four. Heads are first set in their order.
  void set(size_t index, const NativeTensor& head);

  /// As float32, with their channels last. Only what has been read holds.
  std::span<const ConstView> views() const { return views_; }
  /// In NCHW order.
  Shape shape(size_t head) const;

  void read(size_t head);
  /// Whether it is a map, which the next two need.
  bool has_cells(size_t head) const;
  /// All channels of a map, where `cell` counts along its rows.
  void read_cell(size_t head, int64_t cell);
  /// Marks the cells of a map in which one of `count` channels from `first` on may exceed `floor`.
  /// It compares the stored numbers.
  void mark_above(size_t head, int64_t first, int64_t count, float floor, std::span<uint8_t> cells);

 private:
  std::vector<NativeTensor> heads_;  ///< With their channels last.
  std::vector<Tensor> values_;
  std::vector<ConstView> views_;
  std::vector<std::byte> floors_;
};

}  // namespace edgewise
