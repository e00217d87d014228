#include "cli/printer.h"

#include <utility>

#include "formats/json.h"

namespace edgewise::cli {

void Printer::add(const SampleResult& sample, const Description& description) {
  if (format_ == Format::text) {
    print(out_, sample, description);
  } else if (format_ == Format::json_lines) {
    out_ << to_json(result_json(sample.input, sample.moment, sample.findings, description)) << '\n';
  } else {
    out_ << (std::exchange(has_results_, true) ? "," : R"({"results":[)")
         << to_json(sample_json(sample, description));
  }
  if (format_ == Format::json_lines || sample.moment.time) out_.flush();
}

void Printer::finish(std::span<const Diagnostic> diagnostics) {
  if (format_ != Format::json) return;
  put(rest_, "diagnostics", diagnostics);
  const std::string object = to_json(rest_);
  out_ << (has_results_ ? "]," + object.substr(1) : object) << '\n';
}

}  // namespace edgewise::cli
