#include "base/supervisor.h"

#include <utility>

namespace edgewise {
namespace {

thread_local const Supervisor* current_supervisor = nullptr;

}  // namespace

const Supervisor* Supervisor::current() { return current_supervisor; }

Supervisor::Scope::Scope(const Supervisor* supervisor)
    : outer_(std::exchange(current_supervisor, supervisor)) {}

Supervisor::Scope::~Scope() { current_supervisor = outer_; }

void stop_if_cancelled() {
  if (current_supervisor != nullptr && current_supervisor->is_cancelled()) throw Interrupted();
}

}  // namespace edgewise
