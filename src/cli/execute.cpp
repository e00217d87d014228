#include "cli/execute.h"

#include <iostream>

#include "base/reflect.h"
#include "cli/analysis_output.h"
#include "cli/arguments.h"
#include "cli/json_output.h"
#include "cli/pipeline_output.h"
#include "cli/signals.h"
#include "cli/target_output.h"
#include "cli/terminal.h"
#include "cli/text_output.h"
#include "formats/json.h"

namespace edgewise::cli {
namespace {

constexpr int negative_verdict = 1;
constexpr int bad_input = 2;

BuildResult perform(const BuildCommand& command, Reporter& reporter) {
  return command.verb(command.options, reporter);
}
BuildResult perform(const ExportOptions& options, Reporter& reporter) {
  return export_model(options, reporter);
}
Analysis perform(const AnalyzeOptions& options, Reporter& reporter) {
  return analyze_model(options, reporter);
}
CheckResult perform(const CheckOptions& options, Reporter& reporter) {
  return check_model(options, reporter);
}
TargetsResult perform(const TargetsOptions& options, Reporter& /*reporter*/) {
  return list_targets(options);
}
Inspection perform(const ModelOptions& options, Reporter& reporter) {
  return inspect_model(options, reporter);
}
RunResult perform(const RunOptions& options, Reporter& reporter) {
  return run_model(options, reporter);
}
EvalResult perform(const EvalOptions& options, Reporter& reporter) {
  return evaluate_model(options, reporter);
}
BenchResult perform(const BenchOptions& options, Reporter& reporter) {
  return bench_model(options, reporter);
}
PreprocessResult perform(const PreprocessOptions& options, Reporter& reporter) {
  return preprocess_pictures(options, reporter);
}
RunResult perform(const DecodeDumpsOptions& options, Reporter& reporter) {
  return decode_dumps(options, reporter);
}
Verification perform(const VerifyOptions& options, Reporter& reporter) {
  return verify_model(options, reporter);
}
Diagnosis perform(const DoctorOptions& options, Reporter& reporter) {
  return diagnose_model(options, reporter);
}
BugReport perform(const BugReportOptions& options, Reporter& reporter) {
  return write_bug_report(options, reporter);
}
ReportResult perform(const ReportOptions& options, Reporter& reporter) {
  return report_model(options, reporter);
}
ExplainResult perform(const ExplainOptions& options, Reporter& /*reporter*/) {
  return explain_code(options);
}
template <class Result>
Result perform(const ZooCommand<Result>& command, Reporter& reporter) {
  return command.verb(command.options, reporter);
}

}  // namespace

Outcome execute(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter,
                std::ostream* text) {
  const Supervisor::Scope scope(&supervisor);
  Outcome outcome;
  try {
    std::optional<Command> command = parse_arguments(invocation.words, supervisor.ceilings);
    if (!command) return outcome;
    if (auto* bug_report = std::get_if<BugReportOptions>(&*command)) {
      bug_report->program = invocation.program;
    }
    if (auto* build = std::get_if<BuildCommand>(&*command)) {
      build->options.scratch = invocation.scratch;
    }
    if (auto* report = std::get_if<ReportOptions>(&*command)) {
      report->build.scratch = invocation.scratch;
    }
    const auto answer = [&](const auto& options) {
      const auto result = perform(options, reporter);
      if constexpr (requires { result.fits(); }) {
        outcome.status = result.fits() ? 0 : negative_verdict;
      }
      if (text != nullptr) return print(*text, result);
      outcome.answer = as_json(result);
    };
    std::visit(answer, *command);
  } catch (const std::exception&) {
    for (Diagnostic& diagnostic : current_failure()) reporter.add(std::move(diagnostic));
    outcome.status = bad_input;
  }
  put(outcome.answer, "diagnostics", reporter.diagnostics());
  return outcome;
}

int run_on_terminal(const Invocation& invocation) {
  // Looked for by hand, because a failure to parse the other flags must be JSON too.
  const std::vector<std::string>& words = invocation.words;
  const bool json =
      std::count(words.begin(), std::find(words.begin(), words.end(), "--"), "--json") > 0;
  static Supervisor supervisor;
  cancel_on_signals(supervisor);
  TerminalReporter reporter;
  Outcome outcome;
  try {
    outcome = execute(invocation, supervisor, reporter, json ? nullptr : &std::cout);
  } catch (const Interrupted&) {
    outcome.status = bad_input;
  }
  die_if_signalled();
  if (json && !outcome.answer.is<std::nullptr_t>()) std::cout << to_json(outcome.answer) << '\n';
  if (std::cout.flush()) return outcome.status;
  reporter.add(Error(code::cannot_write, "cannot write to standard output", "check where it leads")
                   .diagnostics()
                   .front());
  return bad_input;
}

}  // namespace edgewise::cli
