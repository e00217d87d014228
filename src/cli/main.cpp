#include <iostream>

#include "base/reflect.h"
#include "cli/analysis_output.h"
#include "cli/arguments.h"
#include "cli/json_output.h"
#include "cli/pipeline_output.h"
#include "cli/target_output.h"
#include "cli/terminal.h"
#include "cli/text_output.h"
#include "formats/json.h"

namespace edgewise::cli {
namespace {

constexpr int negative_verdict = 1;
constexpr int bad_input = 2;

BuildResult execute(const BuildCommand& command, Reporter& reporter) {
  return command.verb(command.options, reporter);
}
BuildResult execute(const ExportOptions& options, Reporter& reporter) {
  return export_model(options, reporter);
}
Analysis execute(const AnalyzeOptions& options, Reporter& reporter) {
  return analyze_model(options, reporter);
}
CheckResult execute(const CheckOptions& options, Reporter& reporter) {
  return check_model(options, reporter);
}
TargetsResult execute(const TargetsOptions& options, Reporter& /*reporter*/) {
  return list_targets(options);
}
Inspection execute(const ModelOptions& options, Reporter& reporter) {
  return inspect_model(options, reporter);
}
RunResult execute(const RunOptions& options, Reporter& reporter) {
  return run_model(options, reporter);
}
EvalResult execute(const EvalOptions& options, Reporter& reporter) {
  return evaluate_model(options, reporter);
}
BenchResult execute(const BenchOptions& options, Reporter& reporter) {
  return bench_model(options, reporter);
}
PreprocessResult execute(const PreprocessOptions& options, Reporter& reporter) {
  return preprocess_pictures(options, reporter);
}
RunResult execute(const DecodeDumpsOptions& options, Reporter& reporter) {
  return decode_dumps(options, reporter);
}
Verification execute(const VerifyOptions& options, Reporter& reporter) {
  return verify_model(options, reporter);
}
Diagnosis execute(const DoctorOptions& options, Reporter& reporter) {
  return diagnose_model(options, reporter);
}
BugReport execute(const BugReportOptions& options, Reporter& reporter) {
  return write_bug_report(options, reporter);
}
ExplainResult execute(const ExplainOptions& options, Reporter& /*reporter*/) {
  return explain_code(options);
}
template <class Result>
Result execute(const ZooCommand<Result>& command, Reporter& reporter) {
  return command.verb(command.options, reporter);
}

/// The exception in flight, as diagnostics.
std::vector<Diagnostic> current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error.diagnostics();
  } catch (const std::bad_alloc&) {
    return Error(code::out_of_memory, "there is not enough memory",
                 "use fewer --threads or a smaller input")
        .diagnostics();
  } catch (const std::exception& error) {
    return Error(
               code::internal_error, error.what(),
               "this is a bug in Edgewise: please report it, with what `edgewise bug-report` packs")
        .diagnostics();
  }
}

int run(int argc, const char* const* argv) {
  // Looked for by hand, because a failure to parse the other flags must be JSON too.
  const auto* const end = std::find(argv + 1, argv + argc, std::string_view("--"));
  const bool json = std::count(argv + 1, end, std::string_view("--json")) > 0;
  TerminalReporter reporter;
  Document answer;
  int status = 0;
  try {
    const std::optional<Command> command = parse_arguments(argc, argv);
    if (!command) return 0;
    std::visit(
        [&](const auto& options) {
          const auto result = execute(options, reporter);
          if constexpr (requires { result.fits(); }) status = result.fits() ? 0 : negative_verdict;
          if (json) {
            answer = as_json(result);
          } else {
            print(std::cout, result);
          }
        },
        *command);
  } catch (const std::exception&) {
    for (Diagnostic& diagnostic : current_failure()) reporter.add(std::move(diagnostic));
    status = bad_input;
  }
  if (json) {
    std::cout << to_json(answer.add("diagnostics", to_document(reporter.diagnostics()))) << '\n';
  }
  if (std::cout.flush()) return status;
  reporter.add(Error(code::cannot_write, "cannot write to standard output", "check where it leads")
                   .diagnostics()
                   .front());
  return bad_input;
}

}  // namespace
}  // namespace edgewise::cli

int main(int argc, char** argv) { return edgewise::cli::run(argc, argv); }
