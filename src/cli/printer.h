#pragma once

#include <iostream>
#include "cli/execute.h"
#include "cli/output.h"

namespace edgewise::cli {

/// What a command prints. Samples' results go out as they come, within the one JSON object too.
class Printer {
 public:
  Printer(std::ostream& out, Format format) : out_(out), format_(format) {}

  void add(const SampleResult& sample, const Description& description);
  template <class Result>
  void show(const Result& result) {
    if constexpr (requires { result.fits(); }) fits = result.fits();
    if (format_ == Format::text) return print(out_, result);
    if (format_ == Format::json_lines) return print(std::cerr, result);
    rest_ = as_json(result);
  }
  void finish(std::span<const Diagnostic> diagnostics);

  bool has_results() const { return has_results_; }

  bool fits = true;  ///< Or the verdict is negative.

 private:
  std::ostream& out_;
  Format format_;
  bool has_results_ = false;
  Document rest_;  ///< The other keys.
};

}  // namespace edgewise::cli
