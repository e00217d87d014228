#pragma once

#include <ostream>

#include "cli/execute.h"
#include "commands/run.h"

namespace edgewise::cli {

/// What a command prints. Samples' results go out as they come, within the one JSON object too.
class Printer {
 public:
  Printer(std::ostream& out, Format format) : out_(out), format_(format) {}

  void add(const SampleResult& sample, const Description& description);
  /// Null for JSON.
  std::ostream* text() const { return format_ == Format::text ? &out_ : nullptr; }
  /// `rest` has the other keys.
  void finish(const Document& rest);

 private:
  std::ostream& out_;
  Format format_;
  bool has_results_ = false;
};

}  // namespace edgewise::cli
