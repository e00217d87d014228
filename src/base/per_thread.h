#pragma once

#include <optional>
#include <utility>
#include <vector>

namespace edgewise {

/// A `T` for each thread of a pool, made when that thread first asks for it.
template <class T>
class PerThread {
 public:
  explicit PerThread(int threads) : slots_(threads) {}

  template <class... Arguments>
  T& of(int thread, Arguments&&... to_make_it) {
    std::optional<T>& slot = slots_[thread];
    return slot ? *slot : slot.emplace(std::forward<Arguments>(to_make_it)...);
  }

 private:
  std::vector<std::optional<T>> slots_;
};

}  // namespace edgewise
