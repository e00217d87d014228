#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace edgewise {

/// The processors that this process may use.
int available_threads();

/// The calling thread and `threads - 1` workers. One `for_each` runs at a time.
class ThreadPool {
 public:
  using Work = FunctionRef<void(int64_t index, int thread)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const;

  /// Calls `task` for each index below `count`, without allocating. If tasks throw, the remaining
  /// ones are skipped and the exception of the lowest index is rethrown.
  void for_each(int64_t count, Work task);

  /// The same, but each thread starts on its own share of the indices, and only then helps the
  /// others. From one layer to the next, a thread so keeps the data that its cache holds.
  void for_each_in_place(int64_t count, Work task);

 private:
  class Workers;
  std::unique_ptr<Workers> workers_;
};

}  // namespace edgewise
