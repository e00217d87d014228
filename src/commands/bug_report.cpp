#include "commands/bug_report.h"

#include <sys/utsname.h>

#include <fstream>
#include <utility>

#include "base/reflect.h"
#include "base/thread_pool.h"
#include "base/version.h"
#include "data/folder.h"
#include "formats/archive/zip.h"
#include "formats/file_kind.h"
#include "formats/json.h"
#include "formats/onnx/format.h"
#include "host/process.h"
#include "kernels/dispatch.h"
#include "output/output_files.h"
#include "report/privacy.h"
#include "runtime/model_file.h"
#include "vendors/list.h"
#include "video/source.h"

namespace edgewise {
namespace {

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name") || line.starts_with("CPU part")) {
      return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
    }
  }
  return "unknown";
}

Document describe_machine() {
  utsname system{};
  uname(&system);
  std::vector<std::string> sets;
  for (const kernels::KernelSet* set : kernels::supported_kernels()) sets.emplace_back(set->name);
  Document json;
  put(json, "system",
      join(std::array<const char*, 3>{std::data(system.sysname), std::data(system.release),
                                      std::data(system.machine)},
           " "));
  put(json, "cpu", processor_name());
  put(json, "threads", available_threads());
  put(json, "instruction_sets", sets);
  return json;
}

/// Null if it has crashed before printing them.
Document diagnostics_in(const ProgramRun& run, const Redactor& redacted) try {
  auto diagnostics = read_field<std::vector<Diagnostic>>(from_json(run.output), "diagnostics");
  for (Diagnostic& diagnostic : diagnostics) redacted.apply(diagnostic);
  return to_document(diagnostics);
} catch (const Invalid&) {
  return {};
}

/// Weights may be given in a config's place by mistake, in any form.
bool may_be_a_config(const std::string& bytes) {
  constexpr size_t longest = 1 << 17;
  return bytes.size() <= longest && bytes.find('\0') == std::string::npos && is_utf8(bytes);
}

bool is_model(const Path& path) try {
  if (!is_named_as_model(path)) model_file_kind(read_file(path), path);
  return true;
} catch (const Error&) {
  return false;
}

/// Anything else may be weights in a form that we do not know.
bool is_data(const Path& path) {
  const std::string ending = lowercase(path.extension().string());
  return is_image_file(path) || is_array_file(path) || is_raw_file(path) || ending == ".json" ||
         ending == ".txt";
}

class Collector {
 public:
  Collector(const BugReportOptions& options, const Redactor& redacted, Reporter& reporter)
      : options_(options), redacted_(redacted), reporter_(reporter) {}

  /// Before the command has run, so that what it writes is not taken for its input.
  void add_files_of(std::span<const std::string> command) {
    std::string flag;
    for (std::string word : command) {
      if (word.starts_with('-')) flag = word.substr(0, word.find('='));
      if (!is_there(word)) word = word.substr(word.rfind('=') + 1);
      if (word.empty() || !is_there(word)) continue;
      try {
        add_path(word, std::exchange(flag, ""));
      } catch (const std::exception& failure) {
        reporter_.warn("files-skipped"_code,
                       cat("the report lacks something of `", word, "`: ", failure.what()));
      }
    }
  }

  std::map<std::string, std::string> members;
  std::vector<Path> inputs;

 private:
  void add_path(const Path& path, std::string_view flag) {
    if (flag == "-o" || flag.starts_with("--output") || flag == "--har-path") return;
    inputs.push_back(path);
    const auto is_its_flag = [&](const Vendor& one) {
      return one.config && one.config->flag == flag;
    };
    const bool is_config = std::ranges::any_of(all_vendors(), is_its_flag) || flag == "--chain" ||
                           flag == "--decoder-settings" || flag == "--anchors";
    if (is_model(path)) return add_model(path);
    if (is_config) {
      const std::string bytes = read_file(path);
      require(may_be_a_config(bytes) && !names_a_sample(path),
              "it is not a config, so it may be private");
      return add("config", path, redacted_(bytes));
    }
    if (!options_.images || flag == "--zoo") return;
    constexpr size_t most_from_a_folder = 16;
    Reporter unheard;
    std::vector files = is_directory(path) ? sample_files(path, unheard) : std::vector{path};
    files.resize(std::min(files.size(), most_from_a_folder));
    for (const Path& file : files) {
      if (is_data(file)) add("data", file, read_file(file));
    }
  }

  void add_model(const Path& path) {
    if (options_.weights) add("model", path, read_file(path));
    auto [kind, source] = read_source(path);
    const Path name = cat(path.filename(), ".json");
    if (kind == FileKind::compiled) {
      const Graph graph = read_compiled_model(source.model, path).graph;
      return add("graph", name, to_json(to_document(skeleton_of(graph)), 1));
    }
    add("graph", name, to_json(to_document(source.format->skeleton(source.model)), 1));
    if (!options_.weights || kind != FileKind::source || source.format->read_weights == nullptr) {
      return;
    }
    source.format->read_weights(source, path);
    for (auto& [location, bytes] : source.external) {
      members[Path("model") / Path(location).lexically_normal()] = std::move(bytes);
    }
  }

  void add(const Path& folder, const Path& file, std::string bytes) {
    Path name = folder / file.filename();
    for (int copy = 2; members.contains(name); ++copy) name = folder / cat(copy) / file.filename();
    members[name] = std::move(bytes);
  }

  const BugReportOptions& options_;
  const Redactor& redacted_;
  Reporter& reporter_;
};

}  // namespace

BugReport write_bug_report(const BugReportOptions& options, Reporter& reporter) {
  std::vector<std::string> command = options.command;
  if (!command.empty() && Path(command[0]).filename() == "edgewise") command.erase(command.begin());
  if (!command.empty() && is_model(command[0])) command.insert(command.begin(), "inspect");
  if (command.empty() || command[0] == "bug-report") {
    throw Error("usage"_code, "no command is given to report on",
                "write `edgewise bug-report -- convert model.onnx ...`");
  }
  const Redactor redacted(
      command, options.images ? Redactor::SampleNames::shown : Redactor::SampleNames::hidden);
  Collector collector(options, redacted, reporter);
  collector.add_files_of(command);
  OutputFiles files(collector.inputs);
  files.check(options.output);

  std::vector<std::string> words = options.program;
  words.emplace_back("--json");
  append(words, command);
  const ProgramRun run = run_program(std::move(words));
  Document report;
  put(report, "version", std::string(program_version()));
  put(report, "compiler", std::string(__VERSION__));
  report.add("machine", describe_machine());
  for (std::string& word : command) word = redacted(without_secrets(word));
  put(report, "command", command);
  put(report, "status", run.status);
  put(report, "signal", run.signal);
  report.add("diagnostics", diagnostics_in(run, redacted));
  collector.members["report.json"] = to_json(report, 1) + "\n";
  collector.members["log.txt"] = redacted(run.errors);

  BugReport result;
  std::vector<ZipMember> members;
  for (const auto& [name, bytes] : collector.members) {
    members.push_back({name, {bytes}});
    result.members.push_back(name);
  }
  files.stream(options.output, [&](Sink sink) { write_zip(members, sink); });
  result.files = files.commit(reporter);
  return result;
}

}  // namespace edgewise
