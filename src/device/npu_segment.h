#pragma once

#include "device/image_feed.h"
#include "device/runnable_bundle.h"

namespace edgewise {

/// One context of a chip, seen as the segment's file has its tensors.
class NpuSegment {
 public:
  NpuSegment(const RunnableBundle& bundle, const ListedSegment& listed,
             std::shared_ptr<NpuModel> model);

  /// Null unless the chip takes that input as an image.
  ImageFeed* feed(size_t input) { return feeds_[input] ? &*feeds_[input] : nullptr; }
  /// For an image, `values` are one item of the model's input.
  void set(size_t input, const Tensor& values);
  NpuContext& context() { return *context_; }
  std::optional<Findings> findings() const { return context_->findings(); }
  /// They lie in the chip's memory.
  const std::vector<NativeTensor>& outputs() const { return outputs_; }

 private:
  const ListedSegment& listed_;
  std::shared_ptr<NpuModel> model_;
  std::unique_ptr<NpuContext> context_;
  std::vector<std::optional<ImageFeed>> feeds_;
  std::vector<const Port*> ports_;  ///< For each image, as the manifest has it.
  std::vector<NativeTensor> outputs_;
};

}  // namespace edgewise
