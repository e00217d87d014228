#include "flow/reference.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <embedded/reference_script.h>
#include "base/files.h"
#include "formats/file_kind.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code ignored;
    std::string pattern = std::filesystem::temp_directory_path(ignored) / "edgewise-XXXXXX";
    require(mkdtemp(pattern.data()) != nullptr, "no temporary folder can be made");
    path = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }

  Path path;
};

/// Runs a program without a shell. If it fails, throws Invalid with the last line that it wrote.
void run_program(std::vector<std::string> words, const Path& log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(failure == 0, "`", words[0], "` cannot be started");
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return;
  std::error_code ignored;
  const std::string text = file_size(log, ignored) > 0 ? read_file(log) : "it crashed";
  reject(split(trim(text), '\n').back());
}

}  // namespace

ReferenceRun run_reference(const SourceFiles& source, std::span<const Port> ports,
                           std::span<const Tensor> inputs) {
  ReferenceRun run{is_tflite(source.model) ? "litert" : "onnxruntime", {}};
  const TemporaryFolder folder;
  const Path model = folder.path / "source" / "edgewise-model";
  const char* python = std::getenv("EDGEWISE_PYTHON");
  std::vector<std::string> words{python != nullptr ? python : "python3",
                                 folder.path / "reference.py", run.runtime, model, folder.path};
  OutputFiles files({});
  files.add(words[1], embedded::reference_script);
  files.add(model, source.model);
  for (const auto& [location, bytes] : source.external) {
    require(stays_inside(location), "a weight file lies outside the model's folder");
    files.add(model.parent_path() / Path(location).lexically_normal(), bytes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    files.add(folder.path / cat("input_", i, ".npy"), to_npy(inputs[i].view()));
    words.insert(words.end(), {ports[i].name, ports[i].dtype});
  }
  files.commit();
  run_program(std::move(words), folder.path / "log");
  const auto output = [&] { return folder.path / cat("output_", run.outputs.size(), ".npy"); };
  while (exists(output())) run.outputs.push_back(from_npy(read_file(output())));
  return run;
}

}  // namespace edgewise
