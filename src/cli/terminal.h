#pragma once

#include <ostream>

#include "base/diagnostic.h"
#include "base/files.h"
#include "report/tables.h"

namespace edgewise::cli {

/// Shows diagnostics and progress on standard error: with colour and a bar on a terminal, and
/// otherwise as plain lines.
class TerminalReporter : public Reporter {
 public:
  TerminalReporter();

  void progress(std::string_view activity, size_t done, size_t total) override;
  void step(std::string_view activity) override;

 protected:
  void show(const Diagnostic& diagnostic) override;

 private:
  void clear_bar();

  bool terminal_;
  bool colour_;
  bool bar_shown_ = false;
};

void print(std::ostream& out, const Table& table);
void print_files(std::ostream& out, const std::vector<Path>& files);

}  // namespace edgewise::cli
