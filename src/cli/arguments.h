#pragma once

#include <optional>
#include <variant>

#include "base/ceilings.h"
#include "commands/analyze.h"
#include "commands/bench.h"
#include "commands/bug_report.h"
#include "commands/build.h"
#include "commands/check.h"
#include "commands/decode.h"
#include "commands/doctor.h"
#include "commands/eval.h"
#include "commands/explain.h"
#include "commands/export.h"
#include "commands/preprocess.h"
#include "commands/report.h"
#include "commands/run.h"
#include "commands/verify.h"
#include "commands/zoo.h"

namespace edgewise::cli {

enum class Shell { bash, fish, zsh };
constexpr auto names(Shell) { return std::array{"bash", "fish", "zsh"}; }

/// The four verbs that write a model take the same options.
struct BuildCommand {
  BuildResult (*verb)(const BuildOptions&, Reporter&) = nullptr;
  BuildOptions options;
};

template <class Result>
struct ZooCommand {
  Result (*verb)(const ZooOptions&, Reporter&) = nullptr;
  ZooOptions options;
};

/// ModelOptions alone stands for `inspect`.
using Command =
    std::variant<BuildCommand, ExportOptions, AnalyzeOptions, CheckOptions, TargetsOptions,
                 ModelOptions, RunOptions, EvalOptions, BenchOptions, PreprocessOptions,
                 VerifyOptions, DecodeDumpsOptions, DoctorOptions, BugReportOptions, ReportOptions,
                 ExplainOptions, ZooCommand<ZooListing>, ZooCommand<ZooInfo>, ZooCommand<ZooConfig>,
                 ZooCommand<ZooAnswer>>;

/// Null if it has printed help, the version or completions instead. Throws an Error for bad usage.
std::optional<Command> parse_arguments(std::span<const std::string> words, Ceilings& ceilings);

}  // namespace edgewise::cli
