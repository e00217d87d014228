#include "cli/execute.h"

#include <iostream>

#include "base/signals.h"
#include "cli/arguments.h"
#include "cli/terminal.h"

namespace edgewise::cli {
namespace {

constexpr int negative_verdict = 1;
constexpr int bad_input = 2;

bool is_unmet_goal(const Diagnostic& diagnostic) { return diagnostic.code == "loss-not-met"_code; }

}  // namespace

int execute(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter,
            std::ostream& out, Format format) {
  const Supervisor::Scope scope(&supervisor);
  Printer printer(out, format);
  int status = 0;
  try {
    const Command command = parse_arguments(invocation, supervisor, reporter);
    if (!command.perform) return 0;
    command.perform(printer);
    if (!printer.fits || std::ranges::any_of(reporter.diagnostics(), is_unmet_goal)) {
      status = negative_verdict;
    }
  } catch (const std::exception&) {
    for (Diagnostic& diagnostic : current_failure()) reporter.add(std::move(diagnostic));
    status = bad_input;
  } catch (const Interrupted&) {
    if (printer.has_results()) printer.finish(reporter.diagnostics());
    out.flush();
    throw;
  }
  printer.finish(reporter.diagnostics());
  return status;
}

int run_on_terminal(const Invocation& invocation) {
  // Looked for by hand, because a failure to parse the other flags must be JSON too.
  const std::vector<std::string>& words = invocation.words;
  const auto has = [&](const char* flag) {
    return std::count(words.begin(), std::find(words.begin(), words.end(), "--"), flag) > 0;
  };
  Format format = has("--jsonl") ? Format::json_lines : Format::text;
  if (has("--json")) format = Format::json;
  static Supervisor supervisor;
  cancel_on_signals(supervisor);
  TerminalReporter reporter;
  int status = 0;
  try {
    status = execute(invocation, supervisor, reporter, std::cout, format);
  } catch (const Interrupted&) {
    status = bad_input;
  }
  die_if_signalled();
  if (std::cout.flush()) return status;
  reporter.add(Error("cannot-write"_code, "cannot write to standard output", "check the redirect")
                   .diagnostics()
                   .front());
  return bad_input;
}

}  // namespace edgewise::cli
