#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace edgewise {
namespace {

// Layers follow each other within microseconds, less than it takes to wake a sleeping thread.
void wait_for_change(const std::atomic<unsigned>& value, unsigned old) {
  constexpr int polls_before_sleep = 500;
  for (int poll = 0; poll < polls_before_sleep && value == old; ++poll) std::this_thread::yield();
  value.wait(old);
}

}  // namespace

int available_threads() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

class ThreadPool::Workers {
 public:
  ~Workers() {
    stopping_ = true;
    start_round();
    for (std::thread& thread : threads_) thread.join();
  }

  void hire() { threads_.emplace_back(&Workers::serve, this, count() + 1); }
  int count() const { return static_cast<int>(threads_.size()); }

  void run(int64_t tasks, Task task) {
    task_ = task;
    tasks_ = tasks;
    next_ = 0;
    busy_ = count();
    start_round();
    drain(0);
    while (const unsigned busy = busy_) wait_for_change(busy_, busy);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void start_round() {
    ++round_;
    round_.notify_all();
  }

  void serve(int thread) {
    for (unsigned served = 0;; ++served) {
      wait_for_change(round_, served);
      if (stopping_) return;
      drain(thread);
      if (--busy_ == 0) busy_.notify_one();
    }
  }

  void drain(int thread) {
    for (int64_t index = next_++; index < tasks_; index = next_++) {
      try {
        task_(index, thread);
      } catch (...) {
        next_ = tasks_;
        const std::lock_guard lock(failure_mutex_);
        if (!failure_ || index < failed_index_) {
          failure_ = std::current_exception();
          failed_index_ = index;
        }
      }
    }
  }

  std::vector<std::thread> threads_;
  Task task_;
  int64_t tasks_ = 0;
  std::atomic<int64_t> next_{0};
  std::atomic<unsigned> round_{0};
  std::atomic<unsigned> busy_{0};
  bool stopping_ = false;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int64_t failed_index_ = 0;
};

ThreadPool::ThreadPool(int threads) : workers_(std::make_unique<Workers>()) {
  while (size() < threads) workers_->hire();
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return workers_->count() + 1; }

void ThreadPool::for_each(int64_t count, Task task) {
  if (count > 1 && size() > 1) return workers_->run(count, task);
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

}  // namespace edgewise
