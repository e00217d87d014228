#include "host/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>
#include <fstream>

#include "base/diagnostic.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void add_environment(std::vector<std::string>& variables) {
  const auto name_in = [](std::string_view variable) { return cat(split(variable, '=')[0]); };
  const std::vector<std::string> own = mapped(variables, name_in);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!contains(own, name_in(*variable))) variables.emplace_back(*variable);
  }
}

std::string without_colours(std::string line) {
  for (size_t at = 0; (at = line.find('\x1b', at)) != std::string::npos;) {
    line.erase(at, std::min(line.find('m', at), line.size() - 1) + 1 - at);
  }
  return line;
}

}  // namespace

Child::Child(std::vector<std::string> words, const Path& folder, const Path& log,
             std::vector<std::string> variables) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "no channel to `",
          words[0], "` can be opened");
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], channel);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  add_environment(variables);
  const int failure = posix_spawnp(&pid_, words[0].c_str(), &actions, &attributes,
                                   pointers_to(words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) close(ends[0]);
  require(failure == 0, "`", words[0], "` cannot be started: ", std::strerror(failure));
  socket_ = ends[0];
}

Child::~Child() {
  // It is reaped only now, so that its number still means its group.
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  close(socket_);
}

void Child::write_line(std::string line) const {
  line += '\n';
  send(socket_, line.data(), line.size(), MSG_NOSIGNAL);  // If it has ended, reading says so.
}

std::optional<std::string> Child::read_line() {
  constexpr int patience_ms = 20;
  while (unread_.find('\n') == std::string::npos) {
    stop_if_cancelled();
    siginfo_t info{};
    const bool is_gone = waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0;
    pollfd request{socket_, POLLIN, 0};
    std::array<char, 4096> bytes{};
    const bool is_ready = poll(&request, 1, patience_ms) > 0;
    if (const ssize_t size = is_ready ? read(socket_, bytes.data(), bytes.size()) : 0; size > 0) {
      unread_.append(bytes.data(), size);
    } else if (is_gone || info.si_pid != 0) {
      if (info.si_code != CLD_EXITED && !is_gone) {
        ending_ = cat("was ended by a signal: ", strsignal(info.si_status));
      } else {
        ending_ = info.si_status == 0 ? "" : cat("ended with status ", info.si_status);
      }
      return std::nullopt;
    } else if (is_ready) {
      poll(nullptr, 0, 1);  // It has closed the channel, and is about to end.
    }
  }
  const std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

std::string Child::wait() {
  while (!ending_) read_line();
  return *ending_;
}

std::optional<Path> find_program(std::string_view name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
    const Path path = Path(folder) / name;
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return absolute(path);
  }
  return std::nullopt;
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
