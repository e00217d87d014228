#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace edgewise {

/// How often the model takes each labelled class for each of its own.
class Confusion {
 public:
  void add(int32_t label, int32_t found) { ++counts_[label][found]; }

  /// If the labels plainly number the classes in another order than the model: one label, and the
  /// class that it stands for.
  std::optional<std::pair<int32_t, int32_t>> reordering() const;

 private:
  std::map<int32_t, std::map<int32_t, int64_t>> counts_;
};

}  // namespace edgewise
