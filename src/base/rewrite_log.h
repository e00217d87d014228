#pragma once

#include <mutex>
#include <set>
#include <span>
#include "base/diagnostic.h"

namespace edgewise {

/// Numbers a command's rewrites, so that halving `most` finds one that is at fault. A rewrite is a
/// rule at one of the user's nodes. It keeps its number, and its fate, when a stage is made again.
class RewriteLog {
 public:
  Reporter* trace = nullptr;  ///< Gets a note of each.
  std::optional<int> most;

  // For the command that this thread works for, if any.
  static bool allows(std::string_view rule, std::span<const std::string> nodes);
  static void record(std::string_view rule, std::span<const std::string> nodes);

 private:
  mutable std::mutex mutex_;
  mutable std::set<std::string> applied_;
};

}  // namespace edgewise
