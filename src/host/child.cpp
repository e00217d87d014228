#include "host/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <cstring>
#include <fstream>

#include "base/diagnostic.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

std::string without_colours(std::string line) {
  for (size_t at = 0; (at = line.find('\x1b', at)) != std::string::npos;) {
    line.erase(at, std::min(line.find('m', at), line.size() - 1) + 1 - at);
  }
  return line;
}

}  // namespace

Child::Child(std::vector<std::string> words, const Path& folder, const Path& log,
             std::vector<std::string> variables) {
  auto [ours, theirs] = make_sockets();
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  require(bool(output), "`", log, "` cannot be written: ", std::strerror(errno));
  // Before glibc 2.29, posix_spawn cannot change the folder. The shell takes the words as they are.
  words.insert(words.begin(), {"/bin/sh", "-c", R"(cd -- "$0" && exec "$@")", absolute(folder)});
  process_.emplace(std::move(words),
                   std::vector{-1, output.number(), output.number(), theirs.number()},
                   std::move(variables));
  socket_ = std::move(ours);
}

void Child::write_line(std::string line) const {
  line += '\n';
  send(socket_.number(), line.data(), line.size(),
       MSG_NOSIGNAL);  // If it has ended, reading says so.
}

std::optional<std::string> Child::read_line() {
  constexpr int patience_ms = 20;
  while (unread_.find('\n') == std::string::npos) {
    stop_if_cancelled();
    const std::optional<std::string> ending = process_->ending();
    pollfd request{socket_.number(), POLLIN, 0};
    std::array<char, 4096> bytes{};
    const bool is_ready = poll(&request, 1, patience_ms) > 0;
    if (const ssize_t size = is_ready ? read(socket_.number(), bytes.data(), bytes.size()) : 0;
        size > 0) {
      unread_.append(bytes.data(), size);
    } else if (ending) {
      ending_ = ending;
      return std::nullopt;
    } else if (is_ready) {
      poll(nullptr, 0, 1);  // It has closed the channel, and is about to end.
    }
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

std::string Child::wait() {
  while (!ending_) read_line();
  return *ending_;
}

std::vector<std::string> last_lines(const Path& log, size_t count) {
  std::vector<std::string> lines;
  std::ifstream file(log);
  for (std::string line; std::getline(file, line);) {
    line = trim(without_colours(line));
    if (line.empty()) continue;
    if (lines.size() == count) lines.erase(lines.begin());
    lines.push_back(line.substr(line.rfind('\r') + 1));
  }
  return lines;
}

}  // namespace edgewise
