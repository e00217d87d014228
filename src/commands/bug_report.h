#pragma once

#include "base/diagnostic.h"
#include "base/files.h"

namespace edgewise {

struct BugReportOptions {
  std::vector<std::string> command;  ///< From its verb on. A model alone stands for `inspect`.
  std::vector<std::string> program{"/proc/self/exe"};  ///< The words that start Edgewise.
  Path output = "edgewise-bug.zip";
  bool weights = false;
  bool images = false;
};

struct BugReport {
  std::vector<std::string> members;
  std::vector<Path> files;
};

/// Runs the command in a process of its own, so that a crash is recorded too.
BugReport write_bug_report(const BugReportOptions& options, Reporter& reporter);

}  // namespace edgewise
