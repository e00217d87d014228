#include "host/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diagnostic.h"

namespace edgewise {

TemporaryFolder::TemporaryFolder() {
  std::error_code ignored;
  std::string pattern = std::filesystem::temp_directory_path(ignored) / "edgewise-XXXXXX";
  require(mkdtemp(pattern.data()) != nullptr, "no temporary folder can be made");
  path = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path, ignored);
}

std::string users_python() {
  const char* named = std::getenv("EDGEWISE_PYTHON");
  const Path program = named != nullptr && *named != 0 ? named : "python3";
  // It may be started in another folder.
  return program.has_parent_path() ? absolute(program) : program;
}

ProgramRun run_program(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const TemporaryFolder folder;
  const Path output = folder.path / "output";
  const Path errors = folder.path / "errors";
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT,
                                   0600);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  require(failure == 0 && waitpid(child, &status, 0) == child, "`", words[0],
          "` cannot be started");
  const auto text_in = [](const Path& path) { return is_empty(path) ? "" : read_file(path); };
  ProgramRun run{{}, {}, text_in(output), text_in(errors)};
  if (WIFEXITED(status)) run.status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) run.signal = WTERMSIG(status);
  return run;
}

}  // namespace edgewise
