#pragma once

#include "cli/printer.h"

namespace edgewise::cli {

struct Command {
  /// Empty if parsing has printed help, the version or completions instead.
  std::function<void(Printer&)> perform;
  std::optional<RunOptions> run;  ///< For that verb.
};

/// Sets the supervisor's limits. Throws an Error for bad usage.
Command parse_arguments(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter);

}  // namespace edgewise::cli
