#pragma once

#include <mutex>

#include "runtime/session.h"

namespace edgewise {

/// A model that runs on the crop of each of another's detections. Threads may share it.
class SecondStage {
 public:
  /// Throws an Error unless it can follow `first`. `program` must outlive it.
  SecondStage(const Description& first, const Program& program);

  /// Gives each its `then`.
  void read_crops(const Frame& frame, std::span<Detection> detections, ThreadPool* pool) const;

 private:
  CropResult read(const Frame& frame, const Detection& found) const;

  const Program& program_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace edgewise
