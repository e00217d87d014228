#include "base/diagnostic.h"

#include <system_error>

namespace edgewise {
namespace {

/// A thread needs memory for its stack, and OpenCV has an exception of its own.
bool is_for_want_of_memory(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) ||
         std::string_view(error.what()).find("Insufficient memory") != std::string_view::npos;
}

}  // namespace

Error::Error(std::string_view code, std::string message, std::string help,
             std::vector<std::string> nodes) {
  diagnostics_.push_back(
      {Severity::error, std::string(code), std::move(message), std::move(nodes), std::move(help)});
}

Error Error::at_node(const std::string& node) const {
  Error placed = *this;
  for (Diagnostic& one : placed.diagnostics_) {
    if (one.nodes.empty()) one.nodes = {node};
  }
  return placed;
}

Error Error::in_file(const std::string& path) const {
  Error placed = *this;
  for (Diagnostic& one : placed.diagnostics_) one.message = cat("`", path, "`: ", one.message);
  return placed;
}

void throw_invalid(std::initializer_list<TextPart> cause) { throw Invalid(concatenated(cause)); }

std::vector<Diagnostic> current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error.diagnostics();
  } catch (const std::exception& error) {
    if (is_for_want_of_memory(error)) {
      return Error("out-of-memory"_code, "there is not enough memory",
                   "use fewer --threads or a smaller input")
          .diagnostics();
    }
    return Error(
               "internal-error"_code, error.what(),
               "this is a bug in Edgewise: please report it, with a ZIP from `edgewise bug-report`")
        .diagnostics();
  }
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
