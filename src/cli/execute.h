#pragma once

#include <ostream>
#include <span>

#include "base/document.h"
#include "base/supervisor.h"

namespace edgewise::cli {

/// A command line, and how to start the program again.
struct Invocation {
  std::vector<std::string> words;
  std::vector<std::string> program{"/proc/self/exe"};
  std::string scratch = {};  ///< A folder that the caller has made for these words alone.
};

struct Outcome {
  int status = 0;
  Document answer;  ///< What `--json` prints. Null after help or the version.
};

/// Prints the result to `text`, if that is given. Throws only Interrupted.
Outcome execute(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter,
                std::ostream* text);

/// The whole program, on the standard streams. A signal ends it once its files are cleared away.
int run_on_terminal(const Invocation& invocation);

}  // namespace edgewise::cli
