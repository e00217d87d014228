#pragma once

#include <set>

#include "device/npu_segment.h"

namespace edgewise {

/// Runs a bundle's segments one after another.
class SegmentChain final : public Executor {
 public:
  SegmentChain(const RunnableBundle& bundle, const Npus& npus, int threads);

  void run(Inputs inputs, Until until, Observer observer) override;
  ConstView result(ValueId id) const override { return tensor(shell_.values[id].name); }
  bool take_frame(size_t input, const Frame& frame) override;
  void select(const DecodeOptions& options) override;
  ChipHeads* chip_heads() override { return has_chip_heads_ ? &chip_heads_ : nullptr; }
  std::optional<Findings> findings() const override;

  /// Of the last run.
  ConstView tensor(const std::string& name) const;
  /// Gives a chip that item of what the last run had for the segment.
  void feed(NpuSegment& npu, const ListedSegment& segment, int32_t item) const;

 private:
  /// Where a tensor of the last run lies.
  struct Slot {
    std::optional<ConstView> view;
    const NativeTensor* unread = nullptr;
    std::optional<Tensor> own;  ///< Its memory serves the next run too.
  };
  /// What must be done for some results.
  struct Plan {
    std::vector<size_t> segments;
    std::set<std::string> tensors;  ///< That must be there as numbers, and not only as frames.
  };

  Plan plan_for(std::span<const ValueId> results) const;
  void run_segment(size_t index);
  ConstView read(const std::string& name, const NativeTensor& native) const;
  void gather(const std::string& name, ConstView part, int32_t item, int32_t items);

  const RunnableBundle& bundle_;
  const Graph& shell_;
  const std::vector<ListedSegment>& segments_;
  std::vector<std::optional<NpuSegment>> npus_;
  std::vector<std::optional<Session>> sessions_;
  int threads_;
  std::optional<size_t> decoding_;  ///< The segment whose chip decodes.
  Plan for_heads_;
  Plan for_outputs_;
  mutable std::map<std::string, Slot> slots_;
  std::map<std::string, Tensor> gathered_;
  ChipHeads chip_heads_;
  bool has_chip_heads_ = false;
};

}  // namespace edgewise
