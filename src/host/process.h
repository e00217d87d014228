#pragma once

#include <optional>

#include "base/files.h"

namespace edgewise {

class TemporaryFolder {
 public:
  /// Throws Invalid.
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  Path path;
};

/// `$EDGEWISE_PYTHON`, or else `python3`.
std::string users_python();

struct ProgramRun {
  std::optional<int> status;  ///< Null if a signal ended it.
  std::optional<int> signal;
  std::string output;
  std::string errors;
};

/// Runs a program without a shell. Throws Invalid if it cannot be started.
ProgramRun run_program(std::vector<std::string> words);

}  // namespace edgewise
