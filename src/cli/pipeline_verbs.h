#pragma once

#include "cli/verb.h"

namespace edgewise::cli {

/// The verbs that find out why a converted model does not work on a board.
class PipelineVerbs {
 public:
  /// Sets `command` if one of them is given.
  void declare(Grammar& grammar, std::optional<Command>& command);

 private:
  PreprocessOptions preprocess_;
  VerifyOptions verify_;
  DecodeDumpsOptions decode_;
  DoctorOptions doctor_;
  BugReportOptions bug_report_;
};

}  // namespace edgewise::cli
