#include "cli/execute.h"

#include <iostream>

#include "base/reflect.h"
#include "cli/analysis_output.h"
#include "cli/arguments.h"
#include "cli/json_output.h"
#include "cli/pipeline_output.h"
#include "cli/printer.h"
#include "cli/signals.h"
#include "cli/target_output.h"
#include "cli/terminal.h"
#include "cli/text_output.h"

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
RunResult perform(const RunOptions& options, ResultSink deliver, Reporter& reporter) {
  return run_model(options, deliver, reporter);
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
RunResult perform(const DecodeDumpsOptions& options, ResultSink deliver, Reporter& reporter) {
  return decode_dumps(options, deliver, reporter);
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
template <class Options>
auto perform(const Options& options, ResultSink /*deliver*/, Reporter& reporter) {
  return perform(options, reporter);
}

bool is_unmet_goal(const Diagnostic& diagnostic) { return diagnostic.code == "loss-not-met"_code; }

}  // namespace

int execute(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter,
            std::ostream& out, Format format) {
  const Supervisor::Scope scope(&supervisor);
  Printer printer(out, format);
  Document json;
  int status = 0;
  try {
    std::optional<Command> command = parse_arguments(invocation.words, supervisor.ceilings);
    if (!command) return 0;
    if (auto* bug_report = std::get_if<BugReportOptions>(&*command)) {
      bug_report->program = invocation.program;
    }
    if (auto* build = std::get_if<BuildCommand>(&*command)) {
      build->options.scratch = invocation.scratch;
    }
    if (auto* report = std::get_if<ReportOptions>(&*command)) {
      report->build.scratch = invocation.scratch;
    }
    const auto deliver = [&](const SampleResult& sample, const Description& description) {
      printer.add(sample, description);
    };
    const auto answer = [&](const auto& options) {
      const auto result = perform(options, deliver, reporter);
      if constexpr (requires { result.fits(); }) {
        if (!result.fits()) status = negative_verdict;
      }
      if (printer.text() != nullptr) return print(*printer.text(), result);
      json = as_json(result);
    };
    std::visit(answer, *command);
    if (std::ranges::any_of(reporter.diagnostics(), is_unmet_goal)) status = negative_verdict;
  } catch (const std::exception&) {
    for (Diagnostic& diagnostic : current_failure()) reporter.add(std::move(diagnostic));
    status = bad_input;
  }
  put(json, "diagnostics", reporter.diagnostics());
  printer.finish(json);
  return status;
}

int run_on_terminal(const Invocation& invocation) {
  // Looked for by hand, because a failure to parse the other flags must be JSON too.
  const std::vector<std::string>& words = invocation.words;
  const bool json =
      std::count(words.begin(), std::find(words.begin(), words.end(), "--"), "--json") > 0;
  static Supervisor supervisor;
  cancel_on_signals(supervisor);
  TerminalReporter reporter;
  int status = 0;
  try {
    status =
        execute(invocation, supervisor, reporter, std::cout, json ? Format::json : Format::text);
  } catch (const Interrupted&) {
    status = bad_input;
  }
  die_if_signalled();
  if (std::cout.flush()) return status;
  reporter.add(Error("cannot-write"_code, "cannot write to standard output", "check where it leads")
                   .diagnostics()
                   .front());
  return bad_input;
}

}  // namespace edgewise::cli
