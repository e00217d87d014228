#include "base/diagnostic.h"

namespace edgewise {

Error::Error(std::string_view code, std::string message, std::string help,
             std::vector<std::string> nodes) {
  diagnostics_.push_back(
      {Severity::error, std::string(code), std::move(message), std::move(nodes), std::move(help)});
}

void Reporter::note(std::string_view code, std::string message, std::string help,
                    std::vector<std::string> nodes) {
  add({Severity::note, std::string(code), std::move(message), std::move(nodes), std::move(help)});
}

void Reporter::warn(std::string_view code, std::string message, std::string help,
                    std::vector<std::string> nodes) {
  add({Severity::warning, std::string(code), std::move(message), std::move(nodes),
       std::move(help)});
}

void Reporter::add(Diagnostic diagnostic) {
  show(diagnostic);
  diagnostics_.push_back(std::move(diagnostic));
}

}  // namespace edgewise
