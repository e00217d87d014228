#include "toolchains/environment.h"

#include <fstream>

#include "base/diagnostic.h"
#include "host/child.h"
#include "host/process.h"

namespace edgewise {
namespace {

/// Importing a toolchain would take seconds. The working folder may be a bundle, so it is left out.
constexpr const char* probe = R"(
import sys
sys.path[:] = filter(None, sys.path)
import importlib.metadata, importlib.util
package, module = sys.argv[1:]
if module and not importlib.util.find_spec(module):
    sys.exit(1)
try:
    print(importlib.metadata.version(package))
except importlib.metadata.PackageNotFoundError:
    pass
)";

std::optional<Environment> probed(const Toolchain& toolchain, const std::optional<Path>& python,
                                  const std::optional<Path>& program) try {
  if (!python || !is_file(*python)) return std::nullopt;
  const ProgramRun run =
      run_program({*python, "-c", probe, cat(toolchain.package), cat(toolchain.module)});
  if (run.status != 0) return std::nullopt;
  const std::string version(trim(run.output));
  return Environment{*python, program.value_or(*python).parent_path(),
                     version.empty() ? std::nullopt : std::optional(version)};
} catch (const Invalid&) {
  return std::nullopt;
}

/// The interpreter that pip has written into a program's first line, or else the one beside it.
std::optional<Path> python_of(const Path& program) {
  std::string line;
  std::getline(std::ifstream(program), line);
  Path named = line.starts_with("#!") ? trim(std::string_view(line).substr(2)) : "";
  if (named.filename().string().starts_with("python") && is_file(named)) return named;
  const Path beside = program.parent_path() / "python3";
  return is_file(beside) ? std::optional(beside) : std::nullopt;
}

std::optional<Path> variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<Path>(value) : std::nullopt;
}

}  // namespace

Path own_folder(const Toolchain& toolchain) {
  const Path cache = variable("XDG_CACHE_HOME").value_or(variable("HOME").value_or("/") / ".cache");
  return absolute(variable("EDGEWISE_TOOLCHAINS").value_or(cache / "edgewise" / "toolchains")) /
         toolchain.name;
}

std::optional<Environment> environment_in(const Toolchain& toolchain, const Path& folder) {
  if (toolchain.module.empty() && !is_file(folder / "bin" / toolchain.program)) return std::nullopt;
  return probed(toolchain, folder / "bin" / "python", {});
}

std::optional<Environment> find_environment(const Toolchain& toolchain) {
  if (auto own = environment_in(toolchain, own_folder(toolchain))) return own;
  const std::optional<Path> program =
      toolchain.program.empty() ? std::nullopt : find_program(toolchain.program);
  if (!program && toolchain.module.empty()) return std::nullopt;
  if (auto found = probed(toolchain, program ? python_of(*program) : std::nullopt, program)) {
    return found;
  }
  return probed(toolchain, find_program(users_python()), program);
}

std::string how_to_install(const Toolchain& toolchain) {
  const std::string command = cat("`edgewise toolchain install ", toolchain.name);
  return toolchain.source.empty() ? command + "`"
                                  : cat(command, " --from FILE`, with ", toolchain.source);
}

}  // namespace edgewise
