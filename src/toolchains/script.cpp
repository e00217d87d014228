#include "toolchains/script.h"

#include <embedded/toolchains_edgewise_driver_py.h>
#include <fstream>

#include "base/reflect.h"
#include "formats/json.h"
#include "targets/manifest.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

void write_scratch(const Path& path, std::string_view bytes) {
  require(static_cast<bool>(std::ofstream(path, std::ios::binary) << bytes << std::flush), "`",
          path, "` cannot be written");
}

}  // namespace

Script::Script(const Toolchain& toolchain, const Environment& environment, const Path& bundle,
               const Path& compiled, const std::optional<std::string>& route,
               std::span<const std::string> arguments, Path log, Reporter& reporter)
    : log_(log.empty() ? folder_.path / "log" : std::move(log)) {
  write_scratch(folder_.path / script_name, toolchain.script);
  write_scratch(folder_.path / driver_name, embedded::toolchains_edgewise_driver_py);
  std::vector<std::string> words{environment.python,
                                 folder_.path / script_name,
                                 cat("--bundle=", absolute(bundle)),
                                 cat("--output=", absolute(compiled)),
                                 cat("--caller=", std::filesystem::current_path()),
                                 cat("--serve=", Child::channel),
                                 route ? "--route=" + *route : "--built"};
  append(words, arguments);
  const char* path = std::getenv("PATH");
  child_.emplace(
      std::move(words), folder_.path, log_,
      std::vector{cat("PATH=", environment.programs, ":", path != nullptr ? path : "/bin"),
                  cat("TMPDIR=", folder_.path), cat("PYTHONUNBUFFERED=1")});
  await_answer(reporter);
}

Document Script::await_answer(Reporter& reporter) {
  while (const std::optional<std::string> line = child_->read_line()) {
    Document message = from_json(*line);
    if (const Document* cause = message.find("failed")) reject(cause->as<std::string>());
    const Document* step = message.find("step");
    if (step == nullptr) return message;
    reporter.step(step->as<std::string>());
  }
  const std::string ending = child_->wait();
  reject("it ", ending.empty() ? "ended early" : ending, ", after: ", join(last_lines(log_, 1)));
}

std::vector<Tensor> Script::simulate(const std::string& stem, std::span<const Tensor> inputs) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    write_scratch(folder_.path / cat("input_", i, ".npy"), to_npy(inputs[i].view()));
  }
  child_->write_line(to_json(Document().add("segment", Document(stem))));
  Reporter unheard;
  const auto count = read_field<size_t>(await_answer(unheard), "outputs");
  std::vector<Tensor> outputs;
  while (outputs.size() < count) {
    outputs.push_back(from_npy(read_file(folder_.path / cat("output_", outputs.size(), ".npy"))));
  }
  return outputs;
}

}  // namespace edgewise
