#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/cores.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Layers follow each other within microseconds, less than it takes to wake a sleeping thread.
void wait_for_change(const std::atomic<unsigned>& value, unsigned old) {
  constexpr int yields_before_sleep = 300;
  constexpr int polls_per_yield = 100;
  for (int poll = 1; poll <= yields_before_sleep * polls_per_yield && value == old; ++poll) {
    poll % polls_per_yield == 0 ? std::this_thread::yield() : relax();
  }
  value.wait(old);
}

/// The tasks that are left of one thread's share.
struct alignas(64) Queue {
  std::atomic<int64_t> next{0};
  int64_t end = 0;
};

}  // namespace

int available_threads() { return static_cast<int>(fast_cores().size()); }

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : queues_(std::max(threads, 1)) {}
  ~Workers() {
    stopping_ = true;
    start_round();
    for (std::thread& thread : threads_) thread.join();
  }

  void hire() { threads_.emplace_back(&Workers::serve, this, count() + 1); }
  int count() const { return static_cast<int>(threads_.size()); }

  void run(int64_t tasks, int shares, Work task) {
    task_ = task;
    supervisor_ = Supervisor::current();
    shares_ = shares;
    for (int share = 0; share < shares; ++share) {
      queues_[share].next.store(tasks * share / shares, std::memory_order_relaxed);
      queues_[share].end = tasks * (share + 1) / shares;
    }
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
      const Supervisor::Scope scope(supervisor_);
      drain(thread);
      if (--busy_ == 0) busy_.notify_one();
    }
  }

  void drain(int thread) {
    for (int i = 0; i < shares_; ++i) drain(queues_[(thread + i) % shares_], thread);
  }

  void drain(Queue& queue, int thread) {
    for (int64_t index = queue.next++; index < queue.end; index = queue.next++) {
      try {
        stop_if_cancelled();
        task_(index, thread);
      } catch (...) {
        queue.next = queue.end;
        const std::lock_guard lock(failure_mutex_);
        if (!failure_ || index < failed_index_) {
          failure_ = std::current_exception();
          failed_index_ = index;
        }
      }
    }
  }

  std::vector<std::thread> threads_;
  Work task_;
  const Supervisor* supervisor_ = nullptr;
  std::vector<Queue> queues_;
  int shares_ = 0;
  std::atomic<unsigned> round_{0};
  std::atomic<unsigned> busy_{0};
  bool stopping_ = false;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int64_t failed_index_ = 0;
};

ThreadPool::ThreadPool(int threads) : workers_(std::make_unique<Workers>(threads)) {
  while (size() < threads) workers_->hire();
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return workers_->count() + 1; }

void ThreadPool::for_each(int64_t count, Work task) {
  if (count > 1 && size() > 1) return workers_->run(count, 1, task);
  for (int64_t index = 0; index < count; ++index) {
    stop_if_cancelled();
    task(index, 0);
  }
}

void ThreadPool::for_each_in_place(int64_t count, Work task) {
  count > 1 && size() > 1 ? workers_->run(count, size(), task) : for_each(count, task);
}

}  // namespace edgewise
