#pragma once

#include <map>

#include "data/labels.h"

namespace edgewise {

/// How often the model takes each labelled class for each of its own.
class Confusion {
 public:
  void add(int32_t label, int32_t found) { ++counts_[label][found]; }
  /// Counts each object under the best confident detection on it, of whatever class.
  void add(std::span<const Detection> detections, const Truth& truth);

  /// If the labels plainly number the classes in another order than the model: one label, and the
  /// class that it stands for.
  std::optional<std::pair<int32_t, int32_t>> reordering() const;

 private:
  std::map<int32_t, std::map<int32_t, int64_t>> counts_;
};

}  // namespace edgewise
