#include "base/rewrite_log.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

const RewriteLog* active_log() {
  const Supervisor* supervisor = Supervisor::current();
  if (supervisor == nullptr) return nullptr;
  const RewriteLog& log = supervisor->rewrites;
  return log.trace != nullptr || log.most ? &log : nullptr;
}

std::string rewrite_name(std::string_view rule, std::span<const std::string> nodes) {
  return nodes.empty() ? cat(rule) : cat(rule, " at `", nodes.back(), "`");
}

}  // namespace

bool RewriteLog::allows(std::string_view rule, std::span<const std::string> nodes) {
  const RewriteLog* log = active_log();
  if (log == nullptr || !log->most) return true;
  const std::lock_guard lock(log->mutex_);
  return std::ssize(log->applied_) < log->most || log->applied_.contains(rewrite_name(rule, nodes));
}

void RewriteLog::record(std::string_view rule, std::span<const std::string> nodes) {
  const RewriteLog* log = active_log();
  if (log == nullptr) return;
  const std::lock_guard lock(log->mutex_);
  const auto [name, is_new] = log->applied_.insert(rewrite_name(rule, nodes));
  if (!is_new || log->trace == nullptr) return;
  log->trace->note("rewrite-applied"_code, cat("rewrite ", log->applied_.size(), ": ", *name));
}

}  // namespace edgewise
