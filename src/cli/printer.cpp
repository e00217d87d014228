#include "cli/printer.h"

#include <utility>

#include "formats/json.h"

namespace edgewise::cli {

void Printer::add(const SampleResult& sample, const Description& description) {
  if (format_ == Format::text) return print(out_, sample, description);
  out_ << (std::exchange(has_results_, true) ? "," : R"({"results":[)")
       << to_json(sample_json(sample, description));
}

void Printer::finish(std::span<const Diagnostic> diagnostics) {
  if (format_ == Format::text) return;
  put(rest_, "diagnostics", diagnostics);
  const std::string object = to_json(rest_);
  out_ << (has_results_ ? "]," + object.substr(1) : object) << '\n';
}

}  // namespace edgewise::cli
