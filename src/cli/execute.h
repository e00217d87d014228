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

enum class Format { text, json, json_lines };

/// Prints the result to `out`, and gives the exit status. Throws only Interrupted.
int execute(const Invocation& invocation, Supervisor& supervisor, Reporter& reporter,
            std::ostream& out, Format format);

/// The whole program, on the standard streams. A signal ends it once its files are cleared away.
int run_on_terminal(const Invocation& invocation);

}  // namespace edgewise::cli
