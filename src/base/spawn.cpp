#include "base/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>

#include "base/diagnostic.h"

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

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "no pipe can be opened");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_sockets() {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0,
          "no socket can be opened");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Spawned::Spawned(std::vector<std::string> words, const std::vector<int>& files,
                 std::vector<std::string> variables) {
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  std::vector<Descriptor> copies;  // With higher numbers, which no earlier action can replace.
  for (int own = 0; own < std::ssize(files); ++own) {
    if (files[own] < 0) {
      posix_spawn_file_actions_addopen(&actions, own, "/dev/null", O_RDWR, 0);
    } else {
      copies.emplace_back(fcntl(files[own], F_DUPFD_CLOEXEC, static_cast<int>(files.size())));
      posix_spawn_file_actions_adddup2(&actions, copies.back().number(), own);
    }
  }
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  add_environment(variables);
  const int failure = posix_spawnp(&pid_, words[0].c_str(), &actions, &attributes,
                                   pointers_to(words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  require(failure == 0, "`", words[0], "` cannot be started: ", std::strerror(failure));
}

Spawned::~Spawned() {
  // It is reaped only now, so that its number still means its group.
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<std::string> Spawned::ending() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "";
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code != CLD_EXITED) return cat("was ended by a signal: ", strsignal(info.si_status));
  return info.si_status == 0 ? "" : cat("ended with status ", info.si_status);
}

std::optional<Path> find_program(std::string_view name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
    const Path path = Path(folder) / name;
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return absolute(path);
  }
  return std::nullopt;
}

}  // namespace edgewise
