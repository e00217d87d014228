#include "base/signals.h"

#include <unistd.h>

#include <csignal>

namespace edgewise {
namespace {

Supervisor* supervised = nullptr;
std::atomic<int> received{0};

void die(int /*alarm*/) { die_if_signalled(); }

void cancel(int number) {
  // A closed pipe signals at every write, and that is no second request.
  if (received.exchange(number) != 0 && number != SIGPIPE) die_if_signalled();
  supervised->cancel();
  // For work that never looks up, such as a read from a pipe.
  constexpr unsigned seconds_of_grace = 3;
  std::signal(SIGALRM, die);
  alarm(seconds_of_grace);
}

}  // namespace

void cancel_on_signals(Supervisor& supervisor) {
  supervised = &supervisor;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(number, cancel) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with a message.
}

void die_if_signalled() {
  if (received == 0) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

}  // namespace edgewise
