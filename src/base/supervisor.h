#pragma once

#include <atomic>

#include "base/ceilings.h"
#include "base/rewrite_log.h"

namespace edgewise {

/// Unwinds cancelled work. It is no std::exception, so that nothing takes it for a fault.
struct Interrupted {};

/// Stands over one command, on every thread that works for it.
class Supervisor {
 public:
  Ceilings ceilings;
  RewriteLog rewrites;

  /// Safe in another thread or a signal handler.
  void cancel() { cancelled_ = true; }
  bool is_cancelled() const { return cancelled_.load(std::memory_order_relaxed); }

  /// That of this thread, or null.
  static const Supervisor* current();

  /// Puts this thread under a supervisor while it lives.
  class Scope {
   public:
    explicit Scope(const Supervisor* supervisor);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Supervisor* outer_;
  };

 private:
  std::atomic<bool> cancelled_{false};
};

/// Throws Interrupted. Thread pools, graph builders and output files call it, which reaches all
/// long work.
void stop_if_cancelled();

}  // namespace edgewise
